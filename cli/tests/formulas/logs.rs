//! Parquet, Arrow, compressed files, folders of parts, and `--request`.

use arrow_array::builder::{Float64Builder, MapBuilder, StringBuilder};
use arrow_array::types::{Float32Type, Int8Type, Int32Type};
use arrow_array::*;

use crate::tables::*;
use crate::{Folder, score};

const CSV: &str = "id,x,city\n1,0.5,Oslo\n2,1.5,Bern\n3,2.5,Oslo\n";
const FORMULAS: &str = "s = x * if(city == 'Oslo', 10, 1)";

fn items() -> RecordBatch {
    table([
        ("id", array(Int32Array::from(vec![1, 2, 3]))),
        ("x", array(Float64Array::from(vec![0.5, 1.5, 2.5]))),
        ("city", array(StringArray::from(vec!["Oslo", "Bern", "Oslo"]))),
    ])
}

#[test]
fn every_format_gives_the_same_rows_from_a_file_and_from_a_pipe() {
    let expected = score(FORMULAS, CSV, "").clean().to_owned();
    let (front, back) = CSV.split_at(14);
    for bytes in [
        parquet(&items()),
        arrow_file(&items()),
        arrow_stream(&items(), 2),
        gzip(CSV),
        [gzip(front), gzip(back)].concat(),
        zstd(format!("\u{feff}{}", CSV.replace('\n', "\r\n"))),
        gzip(parquet(&items())),
    ] {
        assert_eq!(score(FORMULAS, &bytes, "").clean(), expected);
        assert_eq!(score(FORMULAS, &bytes, "--items items").clean(), expected);
    }
    assert_eq!(score("s = PAR1", "PAR1,PAR2\n1,2\n", "").scores(), ["1"]);
}

#[test]
fn each_type_is_read_as_its_text_would_be() {
    let one = |values| parquet(&table([("x", values)]));
    let mut map = MapBuilder::new(None, StringBuilder::new(), Float64Builder::new());
    map.keys().append_value("a");
    map.values().append_value(1.5);
    map.append(true).unwrap();
    let user = StructArray::from(table([("age", array(Int8Array::from(vec![30])))]));
    let decimal = Decimal128Array::from(vec![110]).with_precision_and_scale(9, 2).unwrap();
    for (values, formula, expected) in [
        (array(BooleanArray::from(vec![true])), "x + 1", "true,2"),
        (array(UInt64Array::from(vec![u64::MAX])), "x % 10", "18446744073709551615,5"),
        (array(Float32Array::from(vec![0.1])), "x == 0.1", "0.1,1"),
        (array(Float64Array::from(vec![f64::NAN])), "missing(x)", "NaN,1"),
        (array(Float64Array::from(vec![7.0])), "sum(1, by=x)", "7.0,1"),
        (array(NullArray::new(1)), "default(x, 4)", ",4"),
        (array(decimal), "x", "1.10,1.1"),
        (array(Date32Array::from(vec![1])), "x", "1970-01-02,86400"),
        (
            array(TimestampMillisecondArray::from(vec![1500]).with_timezone("+02:00")),
            "x",
            "1970-01-01T00:00:01.5Z,1.5",
        ),
        (array(DurationSecondArray::from(vec![90])), "x", "90.0,90"),
        (array(StringArray::from(vec!["1970-01-02"])), "x + 0", "1970-01-02,86400"),
        (array(StringViewArray::from(vec!["NULL"])), "x == 'NULL'", "NULL,1"),
        (array(DictionaryArray::<Int8Type>::from_iter(["b"])), "x in ['a', 'b']", "b,1"),
        (
            array(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(4), Some(5)])])),
            "5 in x",
            "\"[4,5]\",1",
        ),
        (
            array(FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>(
                [Some([Some(3.0)])],
                1,
            )),
            "dot(x, x)",
            "[3.0],9",
        ),
        (array(map.finish()), "x['a']", "\"{\"\"a\"\":1.5}\",1.5"),
        (array(user), "x.age", "\"{\"\"age\"\":30}\",30,30"),
    ] {
        let ran = score(&format!("s = {formula}"), one(values), "");
        assert_eq!(ran.clean().lines().nth(1), Some(expected), "{formula}");
    }
    let gappy = ListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![]), Some(vec![None])]);
    score("s = len(x)", one(array(gappy)), "")
        .fails(65, "column `x`: row 2: a list or a map cannot hold a missing");
    score("s = x", one(array(BinaryArray::from_vec(vec![b"a"]))), "")
        .fails(65, "column `x`: formulas cannot read its type, Binary");
}

#[test]
fn a_setting_takes_the_type_of_the_column_that_it_is_compared_with() {
    let codes = parquet(&table([("x", array(StringArray::from(vec!["14", "7"])))]));
    assert_eq!(score("s = x == wanted", codes, "--set wanted=14").scores(), ["1", "0"]);
    assert_eq!(
        score("s = x == wanted", parquet(&items()), "--set wanted=1.5").scores(),
        ["0", "1", "0"]
    );
}

#[test]
fn only_the_columns_that_are_used_are_read() {
    let mut bytes = parquet(&items());
    let city = bytes.windows(4).position(|it| it == b"Oslo").unwrap();
    bytes[city - 16..city].fill(0xff);
    assert_eq!(score("s = x", &bytes, "--columns id").scores(), ["0.5", "1.5", "2.5"]);
    score("s = x", &bytes, "").fails(65, "cut short or damaged");
}

#[test]
fn a_folder_is_its_parts_in_order_with_its_partitions_as_columns() {
    let part = |x: ArrayRef| parquet(&table([("x", x), ("q", array(Int32Array::from(vec![1])))]));
    let folder = Folder::new("s = rank(default(x, 0) + hour)", "")
        .with("log/hour=9/part-10", part(array(Float64Array::from(vec![2.5]))))
        .with("log/hour=9/part-2", part(array(Int64Array::from(vec![1]))))
        .with("log/hour=10/part-0", part(array(NullArray::new(1))))
        .with("log/_SUCCESS", "done")
        .with("log/.part-2.crc", "crc");
    let ran = folder.run("score f.dsf --items log --request-id q");
    assert_eq!(ran.clean(), "x,q,hour,s\n1.0,1,9,2\n2.5,1,9,1\n,1,10,2\n");

    let folder = folder.with("log/hour=9/part-3", part(array(StringArray::from(vec!["a"]))));
    folder.run("score f.dsf --items log").fails(65, "part-3: the column `x` has the type Utf8");
}

#[test]
fn several_files_are_one_log_and_a_message_names_its_file() {
    let folder = Folder::new("s = rank(x)", "")
        .with("a.csv", "q,x\n1,5\n2,6\n")
        .with("b.csv.gz", gzip("X;Q\n7;2\n"))
        .with("c.csv", "q,x\n3,many\n")
        .with("d.csv", "q,y\n3,1\n")
        .with("e.parquet", parquet(&items()));
    let ran = folder.run("score --items a.csv b.csv.gz f.dsf --request-id q");
    assert_eq!(ran.clean(), "q,x,s\n1,5,1\n2,6,2\n2,7,1\n");
    folder
        .run("score f.dsf --items a.csv --items c.csv")
        .fails(65, "row 1 (line 2) of c.csv, column `x`");
    folder
        .run("score f.dsf --items a.csv d.csv")
        .fails(65, "d.csv: there is no column `x`, which a.csv has");
    folder.run("score f.dsf --items a.csv e.parquet").fails(65, "only one of them is text");
}

#[test]
fn requests_that_straddle_batches_are_ranked_whole() {
    let (ids, x) = ((0..40).map(|row| row / 7), (0..40).map(|row| row * 13 % 40));
    let notes = StringArray::from_iter_values((0..40).map(|row| format!("n{row}")));
    let log = table([
        ("q", array(Int32Array::from_iter_values(ids))),
        ("x", array(Int32Array::from_iter_values(x))),
        ("note", array(notes)),
    ]);
    for options in ["--request-id q", "--request-id q --top 2", "--top 3"] {
        let whole = score("s = x / sum(x)", arrow_stream(&log, 40), options);
        for rows in [1, 2, 7, 16] {
            assert_eq!(
                score("s = x / sum(x)", arrow_stream(&log, rows), options).clean(),
                whole.clean()
            );
        }
    }
}

#[test]
fn a_file_that_is_cut_or_damaged_is_refused_and_never_panics() {
    let mut rng = fastrand::Rng::with_seed(1);
    for whole in [parquet(&items()), arrow_file(&items()), gzip(CSV), zstd(CSV)] {
        for len in [10, whole.len() / 2, whole.len() - 1] {
            score(FORMULAS, &whole[..len], "--items items").fails(65, "cut short or damaged");
        }
        for _ in 0..15 {
            let (mut bytes, at) = (whole.clone(), rng.usize(..whole.len()));
            bytes[at] = rng.u8(..);
            let ran = score(FORMULAS, &bytes, "--items items");
            assert!(
                matches!(ran.code, Some(0 | 65)) && !ran.err.contains("panicked"),
                "{at}: {}",
                ran.err
            );
        }
    }
}

#[test]
fn a_request_file_gives_what_no_column_or_setting_does() {
    let formulas = "param weight = 1\ns = weight * x + hour + (city == place) + (id in liked)";
    let request = "\u{feff}{\r\n \"hour\": 20, \"place\": \"Oslo\", \"liked\": [2], \"x\": 9, \"other\": null\r\n}";
    let folder = Folder::new(formulas, CSV).with("r.json", request);
    assert_eq!(folder.run("score f.dsf --request r.json").scores(), ["21.5", "22.5", "23.5"]);
    assert_eq!(
        folder.run("score f.dsf --request r.json --set hour=0").scores(),
        ["1.5", "2.5", "3.5"]
    );

    let folder = folder.with("r.json", request.replace("other", "wieght"));
    folder.run("score f.dsf --request r.json").scores_with_warning("did you mean `weight`?");
    let folder = folder.with("r.json", request.replace("20", "\"late\""));
    folder
        .run("score f.dsf --request r.json")
        .fails(65, "r.json: `hour`: \"late\" is not a number");
    folder
        .with("r.json", "[1]")
        .run("score f.dsf --request r.json")
        .fails(65, "must be one JSON object");
}
