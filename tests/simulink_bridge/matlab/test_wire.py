import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simtune_bridge.matlab import engine, wire

VALUES = st.recursive(
    st.booleans() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(VALUES)
def test_round_trip(value):
    assert repr(wire.unpack(wire.pack(value)[wire.LENGTH.size :])) == repr(value)


@pytest.mark.octave
def test_messages_larger_than_a_pipe_pass_both_ways(tmp_path):
    (tmp_path / "echo_back.m").write_text(
        "function y = echo_back(~, text)\nerror('a:b', text);\nend"
    )
    text = "é0123456789" * 20_000
    program = engine.octave("octave-cli")
    octave = engine.Engine(program, scratch=tmp_path, seat=0, log=tmp_path / "log", timeout=60)
    try:
        octave.call("prepare", 60, work="/", path=[str(tmp_path)], variables={}, init=[], seed=0)
        octave.call("load_function", 60, name="echo_back", extra=[text], targets=[], output="")
        with pytest.raises(engine.CodeError) as failure:
            octave.call("call_function", 60, values=[])
    finally:
        octave.close()
    assert str(failure.value).startswith(text)
