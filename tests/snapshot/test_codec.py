import gzip
import io
import os
import random

import pytest
from google.protobuf import proto
from hypothesis import given, settings
from hypothesis import strategies as st

from opatlas import model
from opatlas.model import Catalog, Implementation, Inspection, Location, Operator, Schema
from opatlas.plumbing.errors import OpatlasError
from opatlas.snapshot import codec
from opatlas.snapshot.codec import read_snapshot, write_snapshot
from opatlas.snapshot.messages import message_class
from tests.helpers import ROOT, anonymous, git, operators, run, write

CATALOG = Catalog(
    tuple(
        Operator(
            f"Op{number}",
            schemas=(Schema(number, doc=f"Doc {number}."),),
            implementations=(Implementation("Quantum", types={"T": ("posit7",)}),),
        )
        for number in range(5)
    ),
    (Inspection("acme", "1.0", devices=("Quantum",)),),
)


@pytest.fixture
def snapshot(tmp_path):
    write_snapshot(CATALOG, tmp_path / "a.opatlas")
    return tmp_path / "a.opatlas"


def test_the_header_can_be_read_with_protobuf_alone(snapshot):
    with gzip.open(snapshot) as stream:
        header = proto.parse_length_prefixed(message_class("Header"), io.BytesIO(stream.read()))
    assert (header.format, header.operator_count) == (3, 5)
    assert (header.devices, header.types) == (["Quantum"], ["posit7"])


def test_every_field_of_the_model_is_stored():
    for kind in set(model.Fact.__subclasses__()) - {Catalog}:
        stored = message_class(kind.__name__).DESCRIPTOR.fields_by_name
        assert set(stored) == set(kind.__struct_fields__)


TEXT = st.text(max_size=3)
VERSION = st.integers(0, 99) | st.sampled_from(["1.10", "v2", "007"])
LISTS = st.dictionaries(TEXT, st.lists(TEXT, max_size=2).map(tuple), max_size=2)
LOCATION = st.none() | st.builds(Location, TEXT, st.none() | st.integers(0, 9), st.none() | TEXT)
PARAMETER = st.builds(model.Parameter, TEXT, default=st.none() | TEXT, optional=st.booleans())
SCHEMA = st.builds(
    Schema,
    st.none() | VERSION,
    pure=st.none() | st.booleans(),
    facts=LISTS,
    location=LOCATION,
    inputs=st.tuples(PARAMETER),
)
KERNEL = st.builds(
    Implementation, TEXT, versions=st.none() | st.tuples(VERSION, st.none() | VERSION), types=LISTS
)


@settings(max_examples=60)
@given(st.builds(Operator, TEXT, schemas=st.tuples(SCHEMA), implementations=st.tuples(KERNEL)))
def test_what_is_written_is_read(tmp_path_factory, operator):
    path = tmp_path_factory.getbasetemp() / "any.opatlas"
    write_snapshot(Catalog((operator,)), path)
    assert read_snapshot(path) == Catalog((operator,))


def test_a_file_cut_anywhere_is_refused(snapshot):
    whole = snapshot.read_bytes()
    for end in range(len(whole)):
        snapshot.write_bytes(whole[:end])
        with pytest.raises(OpatlasError, match=r"a\.opatlas .*opatlas collect"):
            read_snapshot(snapshot)


def test_a_stream_cut_anywhere_before_packing_is_refused(snapshot):
    stream = gzip.decompress(snapshot.read_bytes())
    messages = set()
    for end in range(len(stream)):
        snapshot.write_bytes(gzip.compress(stream[:end]))
        with pytest.raises(OpatlasError) as caught:
            read_snapshot(snapshot)
        messages.add(str(caught.value))
    assert any("ends after 3 of 5 operators" in message for message in messages)


def test_a_flipped_bit_never_gives_another_catalogue(snapshot):
    whole = snapshot.read_bytes()
    for bit in range(0, len(whole) * 8, 3):
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        snapshot.write_bytes(damaged)
        try:
            assert anonymous(read_snapshot(snapshot)) == CATALOG
        except OpatlasError as error:
            assert "a.opatlas" in str(error)


def test_other_content_in_a_sound_gzip_raises_nothing_but_our_error(snapshot):
    stream = gzip.decompress(snapshot.read_bytes())
    chance = random.Random(0)
    refused = 0
    for _ in range(500):
        damaged = bytearray(stream)
        damaged[chance.randrange(len(stream))] = chance.randrange(256)
        snapshot.write_bytes(gzip.compress(damaged))
        try:
            read_snapshot(snapshot)
        except OpatlasError:
            refused += 1
    assert refused > 100


def test_a_newer_format_asks_for_an_upgrade(snapshot, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(codec, "FORMAT", 4)
        write_snapshot(CATALOG, snapshot)
    with pytest.raises(OpatlasError, match=r"format 4.*Upgrade opatlas"):
        read_snapshot(snapshot)


def test_a_snapshot_that_unpacks_past_the_limit_is_refused(snapshot):
    with gzip.open(snapshot, "wb", compresslevel=1) as file:
        for _ in range(codec.SIZE_LIMIT // 2**20 + 1):
            file.write(bytes(2**20))
    with pytest.raises(OpatlasError, match="more than the limit of 256 MB"):
        read_snapshot(snapshot)


def test_a_record_past_the_limit_is_refused(snapshot, monkeypatch):
    write_snapshot(Catalog((Operator("A" * 2**21),)), snapshot)
    monkeypatch.setattr(codec, "RECORD_LIMIT", 2**20)
    with pytest.raises(OpatlasError, match="record larger than the limit of 1 MB"):
        read_snapshot(snapshot)


def test_a_small_file_of_millions_of_empty_parts_is_refused(snapshot):
    record = message_class("Operator").FromString(b"\x22\x00" * 1000)  # empty schemas
    stream = io.BytesIO()
    proto.serialize_length_prefixed(
        message_class("Header")(format=1, operator_count=20_000), stream
    )
    for _ in range(20_000):
        proto.serialize_length_prefixed(record, stream)
    snapshot.write_bytes(gzip.compress(stream.getvalue(), 1))
    with pytest.raises(OpatlasError, match="more than the limit"):
        read_snapshot(snapshot)


def test_a_part_that_recurs_counts_in_full_each_time(snapshot, monkeypatch):
    kernel = Implementation("CPU", types={"T": ("float32",) * 400})
    write_snapshot(Catalog((Operator("A", implementations=(kernel,) * 20),)), snapshot)
    first, *_, last = read_snapshot(snapshot).operators[0].implementations
    assert first is last
    monkeypatch.setattr(codec, "PARTS_LIMIT", 1000)
    with pytest.raises(OpatlasError, match="more than the limit of 1,000"):
        read_snapshot(snapshot)


def test_links_to_uncommitted_files_take_the_revision_at_build_time(tmp_path):
    home = "https://example.com/acme/kernels"
    schema = Schema(location=Location("a.cc", 3, f"{home}/blob/HEAD/a.cc#L3"))
    seen = Inspection("acme", repository=home)
    write_snapshot(Catalog((Operator("A", schemas=(schema,)),), (seen,)), tmp_path / "a.opatlas")
    git(write(tmp_path, {"a.cc": ""}), "init")
    git(tmp_path, "remote", "add", "origin", f"{home}.git")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Add the kernel with its snapshot")
    location = operators("a.opatlas", base=tmp_path)["A"].schemas[0].location
    assert location.url == f"{home}/blob/{git(tmp_path, 'rev-parse', 'HEAD')}/a.cc#L3"


def test_pure_python_protobuf_reads_and_writes_the_same_bytes(tmp_path):
    source = f"manifest:{ROOT}/tests/golden/site/loom.yaml"
    run("opatlas", "collect", "-s", source, "-o", "a.opatlas", cwd=tmp_path, check=True)
    pure = os.environ | {"PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": "python"}
    run(
        "opatlas",
        "collect",
        "-s",
        "a.opatlas",
        "-o",
        "b.opatlas",
        cwd=tmp_path,
        env=pure,
        check=True,
    )
    assert (tmp_path / "a.opatlas").read_bytes() == (tmp_path / "b.opatlas").read_bytes()
