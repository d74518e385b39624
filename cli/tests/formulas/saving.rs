//! `score -o` and `--columns`.

use arrow_array::*;

use crate::Folder;
use crate::tables::*;

const CSV: &str = "id,code,x,note\n1,007,0.5,\"say \"\"hi\"\"\"\n2,8,,true\n3,9,2,\n";

fn names(folder: &Folder) -> Vec<String> {
    let all = std::fs::read_dir(&folder.0)
        .unwrap()
        .map(|it| it.unwrap().file_name().into_string().unwrap());
    let mut names = Vec::from_iter(all);
    names.sort();
    names
}

#[test]
fn text_gets_the_narrowest_type_that_loses_nothing() {
    let folder = Folder::new("s = default(1 / (x - 2), 9)", CSV);
    assert_eq!(folder.run("score f.dsf -o out.parquet").code, Some(0));
    let expected = [
        array(Int64Array::from(vec![1, 2, 3])),
        array(LargeStringArray::from(vec!["007", "8", "9"])),
        array(Float64Array::from(vec![Some(0.5), None, Some(2.0)])),
        array(LargeStringArray::from(vec![Some("say \"hi\""), Some("true"), None])),
        array(Float64Array::from(vec![1.0 / -1.5, 9.0, f64::INFINITY])),
    ];
    assert_eq!(from_parquet(&folder.read("out.parquet")).columns(), expected);

    assert_eq!(folder.run("score f.dsf -o out.jsonl --columns note,code,x").code, Some(0));
    let expected = r#"{"note":"say \"hi\"","code":"007","x":0.5,"s":-0.6666666666666666}
{"note":"true","code":8,"x":null,"s":9}
{"note":null,"code":9,"x":2,"s":"inf"}
"#;
    assert_eq!(String::from_utf8(folder.read("out.jsonl")).unwrap(), expected);
}

#[test]
fn every_format_reads_back_as_it_was_saved() {
    let folder = Folder::new("s = id / 3\ndrop if id == 2", CSV).with("g.dsf", "t = s");
    for name in ["a.csv", "a.CSV.gz", "a.jsonl.zst", "a.parquet", "a.arrow"] {
        assert_eq!(folder.run(&format!("score f.dsf -o {name}")).clean(), "");
        let again = folder.run(&format!("score g.dsf --items {name} --columns code"));
        assert_eq!(again.clean(), "code,t\n007,0.3333333333333333\n9,1\n", "{name}");
    }
}

#[test]
fn typed_columns_keep_their_types_and_an_empty_result_its_schema() {
    let items = table([
        ("day", array(Date32Array::from(vec![5, 6]))),
        ("x", array(Float32Array::from(vec![None, Some(1.0)]))),
    ]);
    let folder = Folder::new("s = x", parquet(&items)).with("none.dsf", "s = x\ndrop if day > 0");
    assert_eq!(folder.run("score f.dsf -o out.parquet").code, Some(0));
    let scores = array(Float64Array::from(vec![None, Some(1.0)]));
    assert_eq!(
        from_parquet(&folder.read("out.parquet")).columns(),
        [items.columns(), &[scores]].concat()
    );
    folder.run("score none.dsf -o out.parquet --columns=").clean();
    let empty = from_parquet(&folder.read("out.parquet"));
    assert_eq!((empty.num_rows(), empty.num_columns()), (0, 1));
}

#[test]
fn a_failure_leaves_the_old_file_and_no_other() {
    let rows: String = (0..6000).map(|row| format!("{row}\n")).collect();
    let cut = gzip(format!("x\n{}", rows.repeat(20)));
    for (items, options, code, message) in [
        (format!("x\n{rows}many\n").into_bytes(), "", 65, "row 6001"),
        (cut[..cut.len() - 50].to_vec(), "", 65, "gzip data is cut short"),
        (b"x\n9007199254740993\n".to_vec(), "", 65, "a column of doubles would round"),
        (b"x,a,a\n1,2,3\n".to_vec(), "", 65, "two columns are called `a`"),
        (b"x\n1\n".to_vec(), "--columns y", 65, "no column `y` for --columns"),
        (b"x\n1\n".to_vec(), "--timeout 0s", 70, "out of time"),
        (b"x\n1\n".to_vec(), "--items out.parquet", 2, "would replace out.parquet"),
        (b"x\n1\n".to_vec(), "--items .", 2, "would become one of the items"),
    ] {
        let folder = Folder::new("s = x", items).with("out.parquet", "old");
        folder.run(&format!("score f.dsf -o out.parquet {options}")).fails(code, message);
        assert_eq!(folder.read("out.parquet"), b"old");
        assert_eq!(names(&folder), ["f.dsf", "items", "out.parquet"]);
    }
    Folder::new("s = x", "x\n1\n").run("score f.dsf -o out.xlsx").fails(2, "must end in .parquet");
}
