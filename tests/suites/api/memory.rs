//! The collector and the memory limit, on more data than a script test can afford.

use dsvm::{ErrorKind, Instance};
use dsvm_tests::tiers::{self, CompileFor, Outcome, Tier};

const MIB: usize = 1 << 20;

fn run_within(limit: usize, source: &str, tier: Tier) -> Outcome {
    let mut engine = tier.engine();
    engine.set_memory_limit(limit);
    tiers::run_with(engine, "test.ds", source, tier).unwrap()
}

fn assert_prints_within(limit: usize, source: &str, expected: &str) {
    for tier in Tier::ALL {
        assert_eq!(
            run_within(limit, source, tier).transcript(),
            format!("{expected}\n=> Ok(0)"),
            "in {tier:?}"
        );
    }
}

#[test]
fn cycles_are_collected() {
    let source = "struct Node { Ref<Node> other; long padding[30]; };
        int main() {
            int made;
            for (; made < 100000; made++) { Ref<Node> a = new Node; a->other = new Node{a}; }
            print(made);
        }";
    assert_prints_within(2 * MIB, source, "100000");
}

#[test]
fn a_long_chain_is_marked_without_recursion() {
    let source = "struct Node { Ref<Node> next; int value; };
        int main() {
            Ref<Node> head;
            for (int i = 0; i < 1000000; i++) head = new Node{head, i};
            long sum;
            for (; head; head = head->next) sum += head->value;
            print(sum);
        }";
    crate::on_small_thread(|| assert_prints_within(32 * MIB, source, "499999500000"));
}

/// Each of these would copy or probe for hours if its cost were quadratic.
#[test]
fn growing_piece_by_piece_takes_linear_time() {
    let source = r#"struct Page { string text; };
        int main() {
            string a, b;
            Page page;
            Map<long, int> strided, churned;
            for (int i = 0; i < 400000; i++) {
                a += "0123456789";
                b = b + string(i % 10) + "abcdefgh" + ',';
                page.text += format("%10d", i);
                strided[(long)i << 32] = i;
            }
            for (int i = 0; i < 200000; i++) churned[i] = i;
            for (int i = 0; i < 200000; i++) { churned[-1] = 0; churned.remove(-1); }
            while (len(churned) > 1) for (long key : churned) { churned.remove(key); break; }
            print(len(a), len(b), len(page.text), len(strided), len(churned), a.find(a.slice(2000000) + "x"));
        }"#;
    assert_prints_within(256 * MIB, source, "4000000 4000000 4000000 400000 1 -1");
}

#[test]
fn whatever_grows_meets_the_limit_and_the_instance_goes_on() {
    let source = r#"struct Node { Ref<Node> next; };
        void text() { string s = "x"; for (;;) s += s; }
        void list() { List<long> l; for (;;) l.push(1); }
        void map() { Map<string, int> m; for (int i = 0;; i++) m[string(i)] = i; }
        void chain() { Ref<Node> head; for (;;) { head = new Node{head}; new Node; } }
        void formatted() { string s = "x".repeat(1000000); format("%s%s%s%s%s%s%s%s%s", s, s, s, s, s, s, s, s, s); }
        void replaced() { string s = "x".repeat(100000); s.replace("x", s); }
        void split() { "x".repeat(1000000).chars(); }
        int fine() { return len("x".repeat(1000000).split("y")); }"#;
    for tier in Tier::ALL {
        let program =
            tier.engine().set_memory_limit(8 * MIB).compile_for(tier, "test.ds", source).unwrap();
        let mut instance = Instance::new(&program).unwrap();
        for name in ["text", "list", "map", "chain", "formatted", "replaced", "split"] {
            let error = instance.call(&program.function::<(), ()>(name).unwrap(), ()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{name} in {tier:?}");
            assert_eq!(
                instance.call(&program.function::<(), i32>("fine").unwrap(), ()).unwrap(),
                1,
                "after {name}"
            );
        }
        tier.assert_ran(&instance);
    }
}

#[test]
fn globals_and_the_stack_count() {
    let globals = "char cells[6000000]; int main() { print(len(\"x\".repeat(3000000))); }";
    assert_prints_within(10 * MIB, globals, "3000000");
    assert_eq!(
        run_within(8 * MIB, globals, Tier::Interpreter).result.unwrap_err().kind(),
        ErrorKind::OutOfMemory
    );
    let program =
        Tier::Interpreter.engine().set_memory_limit(MIB).compile("test.ds", globals).unwrap();
    assert_eq!(Instance::new(&program).unwrap_err().kind(), ErrorKind::OutOfMemory);

    let deep = "int down(int n) { char cells[1000]; return n == 0 ? cells[n] : down(n - 1) + cells[n % 9]; }
        string held;
        int main() { print(down(5000)); held = \"x\".repeat(6000000); print(down(5000)); }";
    for tier in Tier::ALL {
        let outcome = run_within(8 * MIB, deep, tier);
        assert_eq!(
            (&*outcome.output, outcome.result.unwrap_err().kind()),
            ("0\n", ErrorKind::StackOverflow)
        );
    }
}
