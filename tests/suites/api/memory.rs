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

/// Each program lets go of 5 MB, and has no room for 5 more unless the first are collected.
#[test]
fn what_a_script_has_let_go_of_is_collected() {
    let common = "
        struct N { long a, b, c, d; };
        struct Batch { int number; List<char> bytes; };
        List<char> filled() { List<char> all; all.resize(5000000); for (int i = 0; i < 99; i++) all[i] = 1; return all; }
        Batch load() { return {1, filled()}; }
        int size(Batch batch) { return len(batch.bytes); }";
    let programs = [
        "List<char> big; big.resize(5000000); for (int i = 0; i < len(big); i++) big[i] = 1; big = {};",
        "List<Ref<N>> all, few; all.reserve(120000);
         for (int i = 0; i < 120000; i++) all.push(new N);
         for (int i = 0; i < len(all); i += 4000000) few.push(all[i]);
         all = {};",
        "{ List<char> inner = filled(); for (char c : inner) total += c; }",
        "total += len(filled());",
        "for (int round = 0; round < 4; round++) { List<char> each = filled(); total += each[round]; }",
        "Batch batch; for (int round = 0; round < 3; round++) { batch = load(); total += size(batch); batch = {}; }",
        "string text = \"x\".repeat(5000000); total += text.find('y'); text = \"\";",
        "try { List<char> failing = filled(); total += failing[-1]; } catch (...) {}",
    ];
    for program in programs {
        let source = format!(
            "{common} int main() {{ long total; {program} print(\"finished\", len(filled())); }}"
        );
        assert_prints_within(8 * MIB, &source, "finished 5000000");
    }
}

#[test]
fn reading_a_const_global_copies_nothing() {
    let source = r#"
        struct Table { List<string> words; };
        const Table BIG = {"a ".repeat(250000).split()};
        int count(List<string> words) { return len(words); }
        int first(const Table *table) { Table copy = *table; return len(copy.words[0]); }
        int last(string words[]) { return len(words[len(words) - 1]); }
        List<string> all() { return BIG.words; }
        int main() {
            int total = count(BIG.words) + first(&BIG) + last(BIG.words) + len(all());
            auto alias = BIG.words;
            for (auto word : alias) total += len(word);
            print(total, BIG.words.contains("b"));
        }"#;
    // The list takes 4 MB, and its last growth 2 more.
    assert_prints_within(7 * MIB + MIB / 2, source, "750002 false");
}

#[test]
fn a_borrow_follows_through_collections_and_a_call_back_from_the_host() {
    let source = "
        List<long> all = {1};
        void grow() { for (int i = 0; i < 100000; i++) all.push(i); }
        int main() { long *first = &all[0]; call_back(); *first = 7; print(all[0]); }";
    for tier in Tier::ALL {
        let mut engine = tier.engine();
        let call_back =
            |mut caller: dsvm::Caller| caller.call(&caller.function::<(), ()>("grow").unwrap(), ());
        engine.set_memory_limit(4 * MIB).register("call_back", call_back).unwrap();
        assert_eq!(
            tiers::run_with(engine, "test.ds", source, tier).unwrap().transcript(),
            "7\n=> Ok(0)"
        );
    }
}

#[test]
fn code_that_cannot_grow_what_it_borrows_from_does_not_follow() {
    let follows = |body: &str| {
        let source = format!(
            "struct E {{ int hp; }}; List<E> es; List<long> log;
            void note(long n) {{ log.push(n); }}
            void spawn() {{ es.push({{1}}); }}
            void f(E *e) {{ {body} e->hp = 0; }}"
        );
        let program = dsvm::Engine::new().compile("test.ds", &source).unwrap();
        program.dump(dsvm::Stage::Bytecode).contains("follow")
    };
    assert!(follows("spawn();"));
    assert!(!follows("note(e->hp); log.push(2); es[0].hp++;"));
}
