//! `dsvm tune`

use std::io::Write;

use dsvm_offline::{Progress, Search, ranking_only};

use super::judging::Labelled;
use super::loading::{self, Wanted};
use super::progress::Line;
use super::{TuneOptions, is_formula_file, saving};
use crate::exit::{Failure, print};

pub fn tune(options: &TuneOptions) -> Result<(), Failure> {
    let &TuneOptions { ref judging, ref file, metric, seed, holdout, effort } = options;
    if !is_formula_file(file) {
        return Err(Failure::Usage("the name of the output must end in .dsf".to_owned()));
    }
    saving::refuse_to_replace(file, &judging.data.items, &[&judging.base])?;
    let whole = loading::read_patiently(&judging.base)?;
    let source = ranking_only(&whole, judging.output.as_deref())?;
    let reading = loading::reading(&judging.data, &[&source, &whole])?;
    let search = Search { metric, conventions: judging.conventions(), seed, holdout, effort };
    search.check(
        source.params(),
        &Vec::from_iter(judging.data.settings.iter().map(|it| &*it.name)),
    )?;

    // The file is begun first, so that a search is not lost to a folder that cannot be written.
    let tuning = saving::save(file, |overlay| {
        let wanted = Wanted { sources: &[&source], data: &judging.data, reading: &reading };
        let (mut log, mut labelled) = Labelled::open(&wanted, judging)?;
        let (table, requests) = labelled.read_whole(&mut log)?;
        let tuning = labelled.with(&log, (&table, &requests), |arms, log| {
            let line = Line::new(true);
            let show = &mut |Progress { tried, requests, best }| {
                line.show(&format!(
                    "{tried} candidates tried; {metric} {best:.4} on {requests} requests"
                ));
            };
            dsvm_offline::tune(&arms[0], log, &search, &judging.data.workers(), show)
        })?;
        labelled.close(log);
        overlay.write_all(tuning.overlay().as_bytes()).map_err(Failure::Output)?;
        Ok(tuning)
    })?;
    print(&match judging.json {
        true => format!("{}\n", tuning.to_json()),
        false => format!("{tuning}Saved as {}\n", file.display()),
    })
}
