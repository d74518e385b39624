//! Results as JUnit XML, which CI services show.

use std::io::{self, Write};

use dsvm::{TestFailure, TestRun};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::Suite;

/// XML has no way to write most control characters.
fn writable(text: &str) -> String {
    let is_forbidden =
        |c: char| (c < ' ' && !"\t\n\r".contains(c)) || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace(is_forbidden, "\u{fffd}")
}

pub fn write(suites: &[Suite], mut file: impl Write) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites")
        .write_inner_content(|xml| suites.iter().try_for_each(|it| write_suite(it, xml)))?;
    file.write_all(&xml.into_inner())
}

fn write_suite(suite: &Suite, xml: &mut Writer<Vec<u8>>) -> io::Result<()> {
    let (file, errors) = (writable(&suite.file), usize::from(suite.refusal.is_some()));
    let [tests, failures, errors] =
        [suite.runs.len() + errors, suite.failures(), errors].map(|it| it.to_string());
    let counts =
        [("name", &*file), ("tests", &tests), ("failures", &failures), ("errors", &errors)];
    xml.create_element("testsuite").with_attributes(counts).write_inner_content(|xml| {
        if let Some(refusal) = &suite.refusal {
            xml.create_element("testcase")
                .with_attributes([("name", "compiles"), ("classname", &*file)])
                .write_inner_content(|xml| {
                    write_problem("error", refusal.lines().next().unwrap_or_default(), refusal, xml)
                })?;
        }
        suite.runs.iter().try_for_each(|(line, run)| write_case(&file, *line, run, xml))
    })?;
    Ok(())
}

fn write_case(file: &str, line: usize, run: &TestRun, xml: &mut Writer<Vec<u8>>) -> io::Result<()> {
    let (name, line, time) =
        (writable(&run.name), line.to_string(), format!("{:.6}", run.duration.as_secs_f64()));
    let about =
        [("name", &*name), ("classname", file), ("file", file), ("line", &line), ("time", &time)];
    xml.create_element("testcase").with_attributes(about).write_inner_content(|xml| {
        if let Some(failure) = &run.failure {
            let message = match failure {
                TestFailure::Run(error) => error.message().lines().next().unwrap_or_default(),
                _ => "it does not compile",
            };
            write_problem("failure", message, &failure.report(false), xml)?;
        }
        if !run.output.is_empty() {
            xml.create_element("system-out")
                .write_text_content(BytesText::new(&writable(&run.output)))?;
        }
        Ok(())
    })?;
    Ok(())
}

fn write_problem(
    element: &str,
    message: &str,
    text: &str,
    xml: &mut Writer<Vec<u8>>,
) -> io::Result<()> {
    xml.create_element(element)
        .with_attribute(("message", &*writable(message)))
        .write_text_content(BytesText::new(&writable(text)))
        .map(drop)
}
