import _thread
import threading
import time

import numpy as np
import pytest

import dsvm

SOURCE = """
long calls;
long count() { return ++calls; }
double scale(double x, float by) { return x * by; }
unsigned flip(unsigned bits) { return ~bits; }
string greet(string name) { return "hello " + name; }
int kind(long n) { return 1; }
int kind(double x) { return 2; }
double total(const double values[]) { double sum; for (double x : values) sum += x; return sum; }
void twice(int values[]) { for (int i = 0; i < len(values); i++) values[i] *= 2; }
List<short> evens(List<short> all) { List<short> kept; for (short x : all) if (x % 2 == 0) kept.push(x); return kept; }
int divide(int a, int b) { return a / b; }
void say(int n) { printf("%d\\n", n); }
struct Point { int x; };
int first(Point p) { return p.x; }
void spin() { for (;;) {} }
"""


@pytest.fixture
def script():
    return dsvm.compile(SOURCE)


def test_numbers_and_text(script, capsys):
    assert (script.scale(3, 0.5), script.flip(0), script.greet("é")) == (1.5, 2**32 - 1, "hello é")
    assert (script.kind(1), script.kind(1.0), script.count(), script["count"]()) == (1, 2, 1, 2)
    script.say(7)
    assert capsys.readouterr().out == "7\n"


def test_arrays_are_used_in_place(script):
    assert script.total(np.arange(5.0)) == script.total(np.arange(5)) == script.total([1, 9]) == 10
    assert script.total([]) == 0
    array, listed = np.array([1, 2], np.int32), [3, 4]
    script.twice(array)
    script.twice(listed)
    assert (array.tolist(), listed) == ([2, 4], [6, 8])
    np.testing.assert_array_equal(script.evens([1, 2, -4]), np.array([2, -4], np.int16), strict=True)


def test_a_call_that_would_lose_something_is_refused(script):
    frozen = np.zeros(2, np.int32)
    frozen.flags.writeable = False
    for function, arguments, error, message in [
        (script.twice, [np.zeros(2)], TypeError, "writable, contiguous array of int32"),
        (script.twice, [frozen], TypeError, "writable"),
        (script.twice, [(1, 2)], TypeError, "writable"),
        (script.evens, [[0.5]], TypeError, "int16 cannot hold"),
        (script.total, [np.array([2**60 + 1])], TypeError, "float64 cannot hold"),
        (script.divide, [1.5, 1], TypeError, "argument 1 of `divide`"),
        (script.divide, [2**40, 1], OverflowError, "argument 1"),
        (script.divide, [1], TypeError, "is given 1"),
        (script.divide, [1, 0], dsvm.RunError, "division of 1 by zero"),
    ]:
        with pytest.raises(error, match=message):
            function(*arguments)
    with pytest.raises(AttributeError, match="did you mean `total`"):
        script.totl()
    with pytest.raises(TypeError, match="cannot call `first`"):
        script.first(1)
    with pytest.raises(dsvm.CompileError, match="rule.ds:1"):
        dsvm.compile("int f() { return y; }", name="rule.ds")
    with pytest.raises(dsvm.RunError, match="time"):
        dsvm.compile(SOURCE, timeout=0.05).spin()


def interrupted(work):
    """The timer's thread can run only if `work` has released the GIL."""
    threading.Timer(0.2, _thread.interrupt_main).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        work()
    assert time.monotonic() - start < 20


def test_ctrl_c_stops_a_script_which_can_be_called_again(script):
    interrupted(script.spin)
    assert script.count() == 1


def test_ctrl_c_stops_formulas(tmp_path):
    (tmp_path / "slow.ds").write_text("double slow(double x) { while (x > 0) {} return x; }")
    formulas = dsvm.parse(
        "import 'slow.ds'\nparam w = 1 from 1 to 2\nscore = slow(w * x)", name=str(tmp_path / "f.dsf")
    )
    log = {"x": np.ones(40), "q": np.arange(40)}
    interrupted(lambda: formulas.score(log))
    interrupted(lambda: formulas.explain(log, 0))
    interrupted(lambda: formulas.evaluate(log, request_id="q", label="x"))
    interrupted(lambda: formulas.tune(log, request_id="q", label="x"))
    assert formulas.score({"x": [-1.0]})["score"] == [-1]
