//! How errors look.

use dsvm::Engine;
use dsvm_tests::tiers::{self, Tier, assert_prints};

fn errors(source: &str) -> String {
    Engine::new().compile("test.ds", source).unwrap_err().to_string()
}

#[test]
fn the_underline_is_right_under_tabs_and_chinese_text() {
    let expected = "\
error: cannot find `价各`
 --> test.ds:2:23
  |
2 |     /* 总价 */ return 价格 + 价各;
  |                              ^^^^ not declared in this scope
  |
  = help: did you mean `价格`?";
    assert_eq!(errors("int f(int 价格) {\n\t/* 总价 */ return 价格 + 价各;\n}\n"), expected);
}

#[test]
fn a_second_place_is_shown_with_the_first() {
    let expected = "\
error: the result may point into this function's own frame
 --> test.ds:4:12
  |
3 |     int *p = &x;
  |               - this is gone once the function returns
4 |     return p;
  |            ^
  |
  = help: return a copy, or let the caller pass the memory in";
    assert_eq!(errors("int *f() {\n    int x;\n    int *p = &x;\n    return p;\n}\n"), expected);
}

#[test]
fn a_run_time_error_shows_its_values_its_source_and_the_stack() {
    let source = "int v[9];\nint at(int i) { return i < 9 ? at(i + 1) : v[i]; }\nint main() { return at(6); }\n";
    let expected = "\
error: index 9 of length 9 is out of range
 --> test.ds:2:44
  |
2 | int at(int i) { return i < 9 ? at(i + 1) : v[i]; }
  |                                            ^^^^
  at at (test.ds:2:44)
  at at (test.ds:2:32), 3 times
  at main (test.ds:3:21)";
    for tier in Tier::ALL {
        assert_eq!(tiers::run(source, tier).unwrap().result.unwrap_err().report(false), expected);
    }
}

#[test]
fn a_file_as_windows_saves_it_reads_the_same() {
    let saved = |source: &str| format!("\u{feff}{}", source.replace('\n', "\r\n"));
    assert_prints(&saved("// greets\nint main() {\n\tprint(\"hi\");\u{a0}\n}\n"), "hi\n");
    let wrong = "int f() {\n    return x;\n}\n";
    assert_eq!(errors(&saved(wrong)), errors(wrong));
}

#[test]
fn every_cut_and_every_dropped_character_of_a_program_is_handled() {
    let source = include_str!("../../language/aggregates/initialisers.ds");
    let engine = Tier::Interpreter.engine();
    for (at, dropped) in source.char_indices() {
        for damaged in [
            source[..at].to_owned(),
            format!("{}{}", &source[..at], &source[at + dropped.len_utf8()..]),
        ] {
            if let Err(errors) = engine.compile("test.ds", &damaged) {
                assert!(!errors.to_string().contains("internal error"), "{errors}");
            }
        }
    }
}
