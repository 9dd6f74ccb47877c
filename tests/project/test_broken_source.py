from opatlas.model import Catalog, Inspection, Operator, Unread
from opatlas.project.broken_source import LastGood


def shown(last_good, names, *warnings):
    inspected = Inspection("acme", unread=(Unread("a file"),) if warnings else ())
    catalog = last_good.restored(Catalog(tuple(map(Operator, names)), (inspected,)), [*warnings])
    return "".join(sorted(operator.name for operator in catalog.operators))


def test_only_what_was_lost_with_a_warning_is_kept_and_only_while_that_lasts():
    last_good = LastGood()
    assert shown(last_good, "abc", "old.cc:9: odd") == "abc"
    assert shown(last_good, "ab", "old.cc:8: odd") == "ab"
    assert last_good.new_warnings == []
    assert shown(last_good, "b", "old.cc:8: odd", "a.cc:1: broken") == "ab"
    assert last_good.new_warnings == ["a.cc:1: broken"]
    assert shown(last_good, "d", "old.cc:8: odd", "a.cc:2: broken") == "ad"
    assert shown(last_good, "d", "old.cc:8: odd") == "d"
