from settings import DEFAULTS, load


def test_overrides_apply_to_one_call():
    assert load({"retries": 0})["retries"] == 0
    assert load({})["retries"] == 3


def test_nested_defaults_are_not_shared():
    load({})["log"]["sinks"].append("file")
    assert load({})["log"]["sinks"] == DEFAULTS["log"]["sinks"] == ["stderr"]


def test_callers_with_the_same_overrides_share_nothing():
    overrides = {"log": {"sinks": []}}
    load(overrides)["log"]["sinks"].append("file")
    assert load(overrides)["log"] == {"sinks": []}
