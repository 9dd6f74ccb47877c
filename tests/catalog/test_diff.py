from opatlas.catalog.diff import compare
from opatlas.catalog.merge import merge
from opatlas.model import (
    ON_HOST,
    RAISES,
    SOURCE_TREE,
    Call,
    Catalog,
    Expansion,
    Implementation,
    Inspection,
    Location,
    Operator,
    Parameter,
    Schema,
    TypeConstraint,
    Unread,
    replace,
)


def kernel(device="CPU", versions=None, engine="", **types):
    types = {name: tuple(text.split()) for name, text in types.items()}
    return Implementation(device, engine, versions=versions, types=types, types_known=bool(types))


def op(*kernels, name="Add", versions=(None,), **fields):
    schemas = tuple(Schema(version, **fields) for version in versions)
    return Operator(name, schemas=schemas, implementations=kernels)


def catalog(*operators, devices=None, version=""):
    inspected = () if devices is None else (Inspection("rt", version, "", devices, ("",)),)
    return Catalog(operators, inspected)


def lines(old, new):
    sides = (catalog(side) if isinstance(side, Operator) else side for side in (old, new))
    return [
        f"{'! ' * c.breaking}{c.name} [{c.scope}] {c.sentence}" for c in compare(*sides).changes
    ]


def test_breaking_changes_come_first():
    old = catalog(op(doc="a"), op(name="Zip"))
    new = catalog(op(doc="b"), op(kernel(), name="Mul"))
    assert lines(old, new) == [
        "! Zip [] The operator was removed.",
        "Mul [] New operator, with kernels for CPU.",
        "Add [] The description changed.",
    ]


def test_moved_code_and_reordered_kernels_are_no_change():
    here, there = Location("a.cc", 1, "https://x/1"), Location("b.cc", 7, "https://x/2")
    old = op(replace(kernel(T="int8 bool"), location=here), kernel(T="int4"), location=here)
    new = op(kernel(T="int4"), replace(kernel(T="bool int8"), location=there), location=there)
    assert lines(old, new) == []


def test_types_engines_and_devices():
    old = op(kernel(T="float32 int8"), kernel("CUDA", engine="CUDNN"))
    new = op(kernel(T="float32"), kernel(T="float16"), kernel(T="bool"), kernel("NPU"))
    assert lines(old, new) == [
        "! Add [CPU] No longer runs `T` = int8.",
        "! Add [CUDA, engine CUDNN] The kernel was removed.",
        "Add [CPU] Now also runs `T` = float16, bool.",
        "Add [NPU] New kernel.",
    ]


def test_a_lost_combination_is_found_although_every_type_remains():
    old = op(kernel(A="int8 bool", B="int8 bool"))
    new = op(kernel(A="int8", B="int8 bool"), kernel(A="bool", B="bool"))
    assert lines(old, new) == ["! Add [CPU] No longer runs `A` = bool with `B` = int8."]


def test_a_free_parameter_that_becomes_limited_is_a_loss():
    declared = {"type_constraints": (TypeConstraint("I", ("int32", "int64")),)}
    old, new = op(kernel(T="bool"), **declared), op(kernel(T="bool", I="int32"), **declared)
    assert lines(old, new) == ["! Add [CPU] No longer runs `I` = int64 with `T` = bool."]


def test_types_that_were_unknown_are_neither_gained_nor_lost():
    expected = "Add [CPU] The stated type parameters changed from none to T."
    assert lines(op(kernel()), op(kernel(T="bool"))) == [expected]


def test_a_range_that_closes_for_a_new_version_loses_nothing():
    old = op(kernel(versions=(13, None)), versions=[13], inputs=(Parameter("X"),))
    kernels = kernel(versions=(13, 20)), kernel(versions=(21, None))
    new = replace(old, schemas=(*old.schemas, Schema(21)), implementations=kernels)
    assert lines(old, new) == [
        "Add [version 21] New version.",
        "Add [version 21] Input `X` was removed.",
        "Add [CPU, version 21] New kernel.",
    ]


def test_a_range_that_shrinks_is_a_loss():
    old, new = (op(kernel(versions=(1, last)), versions=[1, 7, 9]) for last in (9, 6))
    assert lines(old, new) == ["! Add [CPU, versions 7, 9] The kernel was removed."]


def test_an_open_range_does_not_cover_a_later_schema():
    old = op(kernel(versions=(11, None)), versions=[11, 12])
    new = op(kernel(versions=(11, 12)), versions=[11, 12])
    assert lines(old, new) == ["Add [CPU, version 12] New kernel."]


def test_ranges_of_an_operator_without_a_schema():
    old, new = (op(kernel(versions=span), versions=[]) for span in ((3, None), (1, 8)))
    assert lines(old, new) == [
        "! Add [CPU, version 9] The kernel was removed.",
        "Add [CPU, version 1] New kernel.",
    ]


def test_versions_that_go():
    assert lines(op(versions=[1, 2]), op(versions=[2])) == [
        "! Add [version 1] The version was removed."
    ]
    assert lines(op(versions=["1.9"]), op(versions=["1.10"], inputs=(Parameter("X"),))) == [
        "! Add [version 1.10] New required input `X`.",
        "Add [version 1.10] It replaces version `1.9`.",
    ]


def test_a_new_build_condition_may_take_a_kernel_away():
    new = op(replace(kernel(), condition="USE_MKL"))
    assert lines(op(kernel()), new) == ["! Add [CPU] It now needs a build with USE_MKL."]


def test_a_device_that_only_one_side_inspected_is_no_removal():
    both = catalog(
        op(kernel(), kernel("CUDA")), op(kernel("CUDA"), name="Nccl"), devices=("CPU", "CUDA")
    )
    cpu = catalog(op(kernel()), devices=("CPU",))
    for diff, side in ((compare(both, cpu), "old"), (compare(cpu, both), "new")):
        assert diff.changes == []
        [gap] = diff.uncompared
        assert (gap.device, gap.inspected_in, gap.operators) == ("CUDA", side, ["Add", "Nccl"])
    assert lines(both, replace(cpu, inspected=both.inspected)) == [
        "! Add [CUDA] The kernel was removed.",
        "! Nccl [] The operator was removed, with kernels for CUDA.",
    ]


def test_a_refreshed_cpu_snapshot_beside_an_old_cuda_one():
    cuda = catalog(op(kernel(T="int8"), kernel("CUDA")), devices=("CPU", "CUDA"), version="1")
    old, new = (
        merge([catalog(op(kernel(T=types)), devices=("CPU",), version=version), cuda])
        for types, version in (("int8", "1"), ("int8 bool", "2"))
    )
    assert lines(old, new) == ["Add [CPU] Now also runs `T` = bool."]
    assert compare(old, new).uncompared == []


def test_intricate_kernels_end_in_a_plain_statement():
    names = [f"T{n}" for n in range(40)]
    free = dict.fromkeys(names, "a b")
    old = op(kernel(**free))
    new = op(
        *(kernel(**free | {a: "a", b: "a"}) for a, b in zip(names[::2], names[1::2], strict=True))
    )
    [line] = lines(old, new)
    assert line.startswith("! Add [CPU] The kernels changed in too many ways")


def test_a_tree_that_loses_a_device_is_compared_beside_a_source_without_devices():
    def tree(*devices):
        scanned = Inspection("cpp", build=SOURCE_TREE, devices=devices, domains=("",))
        return Catalog((op(*map(kernel, devices)),), (scanned, Inspection("py", domains=("",))))

    assert lines(tree("CPU", "CUDA"), tree("CPU")) == ["! Add [CUDA] The kernel was removed."]
    assert lines(tree("CPU"), tree("CPU", "CUDA")) == ["Add [CUDA] New kernel."]


def allowing(types):
    return {"type_constraints": (TypeConstraint("T", tuple(types.split())),)}


def test_a_type_that_no_valid_call_had_is_no_loss():
    old = op(kernel(T="int8 bool"), **allowing("int8"))
    assert lines(old, op(kernel(T="int8"), **allowing("int8"))) == [
        "Add [CPU] Registered differently; the same calls run."
    ]
    free = op(replace(kernel(), types_known=True), **allowing("int8"))
    assert lines(free, op(kernel(T="int8"), **allowing("int8 bool")))[0][0] != "!"


def test_a_kernel_may_give_way_to_a_composite_one():
    new = op(Implementation(composite=True))
    assert [line[0] for line in lines(op(kernel()), new)] == ["A", "A"]
    assert lines(new, op(kernel()))[0] == "! Add [] The composite kernel was removed."


def test_a_kernel_that_only_raises_runs_nothing():
    raising = op(replace(kernel(), traits=(RAISES,)))
    assert lines(op(kernel()), raising) == ["! Add [CPU] The kernel was removed."]
    assert lines(raising, op()) == ["Add [CPU] A kernel was removed; the same calls run."]


def test_one_type_that_comes_under_a_condition_may_be_lost():
    old = op(kernel(T="int8 bool"))
    new = op(kernel(T="int8"), replace(kernel(T="bool"), condition="FULL"))
    assert lines(old, new) == ["! Add [CPU] `T` = bool now needs a build with FULL."]
    assert lines(new, old) == ["Add [CPU] `T` = bool now needs nothing more."]


def test_what_was_not_read_is_not_removed():
    def tree(*operators, unread=()):
        return Catalog(operators, (Inspection("rt", "", SOURCE_TREE, (), ("",), unread=unread),))

    old = tree(op(kernel(), kernel("CUDA")), op(name="Mul"))
    broken = (Unread("a.cu could not be read", file="a.cu"),)
    diff = compare(old, tree(op(kernel(), versions=()), unread=broken))
    assert diff.changes == []
    assert [gap.sentence for gap in diff.uncompared] == [
        "On the new side, a.cu could not be read. That may hide all or part of Add, Mul."
    ]
    for narrow in (Unread("x", names=("Add",)), Unread("x", devices=("CUDA",))):
        new = tree(op(kernel()), unread=(narrow,))
        assert lines(old, new) == ["! Mul [] The operator was removed."]
    # What neither side read did not hold what the old side has.
    assert len(lines(tree(*old.operators, unread=broken), tree(op(kernel()), unread=broken))) == 2
    partly_read = tree(op(), op(name="Mul", location=Location("src/a.cu")), unread=broken)
    assert lines(partly_read, tree(op(), unread=broken)) == []


def in_runtime(*operators):
    return Catalog(operators, (Inspection("onnxruntime", "1", "", ("CPU", "CUDA"), ("",)),))


TYPED = {"inputs": (Parameter("X", "T"),), **allowing("float32 float16")}


def test_a_type_that_still_runs_through_a_cast_breaks_nothing():
    old, new = (in_runtime(op(kernel(T=of), **TYPED)) for of in ("float32 float16", "float32"))
    assert lines(old, new) == ["Add [CPU] `T` = float16 now runs through a cast; before, it ran."]


def test_a_move_to_the_cpu_is_named():
    own = kernel("CUDA", T="float32")
    old, new = (in_runtime(op(k, **TYPED)) for k in (own, replace(own, traits=(ON_HOST,))))
    assert lines(old, new) == [
        "Add [CUDA] `T` = float32 now runs on another device; before, it ran."
    ]


def test_a_function_breaks_with_its_body_and_with_what_the_body_calls():
    body = (Expansion(calls=(Call("Add", "", ("T",)),)),)
    add, twice = op(kernel("CUDA", T="float32"), **TYPED), op(name="Twice", **TYPED)
    old = in_runtime(add, op(name="Twice", expansions=body, **TYPED))
    lost = "! Twice [CUDA] No longer runs `T` = float32."
    assert lost in lines(old, in_runtime(add, twice))
    assert lost in lines(old, in_runtime(op(**TYPED), old.operators[1]))


def test_a_renamed_type_parameter_is_still_compared():
    renamed = {"inputs": (Parameter("X", "T1"),), "type_constraints": (TypeConstraint("T1"),)}
    old = in_runtime(op(kernel("CUDA", T="float32 float16"), **TYPED))
    new = in_runtime(op(kernel("CUDA", T1="float32"), **renamed))
    assert "! Add [CUDA] No longer runs `T1` = float16." in lines(old, new)
