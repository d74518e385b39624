//! An evaluation's results, for people and as JSON.

use std::fmt;

use dsvm_columns::{Failure, RequestId};
use serde_json::{Map, Value, json};

use super::pooled::Area;
use super::statistics::{Differences, Estimate};
use super::{Evaluation, Loss};
use crate::metrics::{Kind, Metric};

const SIGNIFICANCE: f64 = 0.05;

pub struct Report {
    pub evaluation: Evaluation,
    results: Vec<Outcome>,
}

struct Outcome {
    metric: Metric,
    requests: u64,
    /// For each arm. They are NaN if no request counts.
    means: Vec<f64>,
    /// For each overlay.
    versus: Vec<(Versus, Vec<Loss>)>,
}

/// One version against another.
pub struct Versus {
    estimate: Estimate,
    /// Unless the metric has no value for each request.
    counts: Option<[u64; 3]>,
    significance: f64,
}

impl Versus {
    pub fn new(differences: &Differences, significance: f64) -> Versus {
        let counts = Some([differences.wins, differences.losses, differences.ties]);
        Versus { estimate: differences.estimate(), counts, significance }
    }

    pub fn is_better(&self) -> bool {
        self.estimate.interval(self.significance).is_some_and(|[low, _]| low > 0.0)
    }

    fn verdict(&self) -> &'static str {
        match self.estimate.interval(self.significance) {
            Some([low, _]) if low > 0.0 => "better",
            Some([_, high]) if high < 0.0 => "worse",
            _ => "within noise",
        }
    }

    pub fn to_json(&self) -> Value {
        let [wins, losses, ties] = [0, 1, 2].map(|at| self.counts.map(|counts| counts[at]));
        json!({
            "difference": self.estimate.difference,
            "confidence": 1.0 - self.significance,
            "interval": self.estimate.interval(self.significance),
            "p_value": self.estimate.p_value(),
            "verdict": self.verdict(),
            "wins": wins,
            "losses": losses,
            "ties": ties,
        })
    }
}

/// Two lines, of which the second is indented.
impl fmt::Display for Versus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:+.4}  {}", self.estimate.difference, self.verdict())?;
        match self.estimate.interval(self.significance).zip(self.estimate.p_value()) {
            Some(([low, high], p)) => {
                let confidence = 100.0 - 100.0 * self.significance;
                write!(f, "    {confidence}% interval {low:+.4} to {high:+.4}, ")?;
                if p < 0.0001 { write!(f, "p < 0.0001") } else { write!(f, "p = {p:.4}") }?;
            }
            None => write!(f, "    too few requests for a test")?,
        }
        self.counts.map_or(Ok(()), |[wins, losses, ties]| {
            write!(f, "; wins {wins}, losses {losses}, ties {ties}")
        })
    }
}

impl Evaluation {
    pub fn report(mut self) -> Result<Report, Failure> {
        if self.requests == 0 {
            return Err(Failure::Refused("there are no items to evaluate".to_owned()));
        }
        let areas =
            self.pooled.drain(..).map(|mut entries| Area::of(&mut entries, self.requests as usize));
        let areas: Vec<_> = areas.collect();
        let results = self.plan.metrics.iter().zip(&self.metrics).map(|(&metric, sums)| {
            if metric.kind == Kind::Auc {
                let versus = |area: &Area| {
                    (
                        Versus {
                            estimate: area.compared_with(&areas[0]),
                            counts: None,
                            significance: SIGNIFICANCE,
                        },
                        Vec::new(),
                    )
                };
                let means = areas.iter().map(|area| area.value).collect();
                return Outcome {
                    metric,
                    requests: self.requests,
                    means,
                    versus: areas[1..].iter().map(versus).collect(),
                };
            }
            let means = sums.totals.iter().map(|total| total.get() / sums.weight as f64).collect();
            let versus = sums
                .versus
                .iter()
                .map(|(it, losses)| (Versus::new(it, SIGNIFICANCE), losses.clone()));
            Outcome { metric, requests: sums.requests, means, versus: versus.collect() }
        });
        let results: Vec<_> = results.collect();
        if results.iter().all(|it| it.means[0].is_nan()) {
            let cause = if self.without_positives == self.requests {
                "no label is above 0"
            } else {
                "no request has both a positive item and another"
            };
            return Err(Failure::Refused(format!("there is nothing to measure, as {cause}")));
        }
        Ok(Report { evaluation: self, results })
    }
}

impl Report {
    pub fn to_json(&self) -> Value {
        let Evaluation { plan, requests, items, without_positives, unranked, .. } =
            &self.evaluation;
        let by_metric = |part: &dyn Fn(&Outcome) -> Value| {
            Map::from_iter(self.results.iter().map(|it| (it.metric.to_string(), part(it))))
        };
        let by_arm = |from: usize, values: Vec<Value>| {
            Value::Object(plan.arms[from..].iter().cloned().zip(values).collect())
        };
        let loss = |Loss { request, values: [base, overlay] }: &Loss| {
            let request = match request {
                RequestId::Integer(id) => {
                    serde_json::to_value(id).unwrap_or_else(|_| id.to_string().into())
                }
                RequestId::Text(id) => json!(id),
            };
            json!({ "request": request, "base": base, "overlay": overlay })
        };
        let versus = |(versus, losses): &(Versus, Vec<Loss>)| {
            let mut json = versus.to_json();
            json["worst"] = losses.iter().map(loss).collect();
            json
        };
        json!({
            "requests": requests,
            "items": items,
            "requests_without_positives": without_positives,
            "conventions": plan.conventions.to_json(),
            "metrics": by_metric(&|it| by_arm(0, it.means.iter().map(|&mean| mean.into()).collect())),
            "requests_counted": by_metric(&|it| it.requests.into()),
            "comparisons": by_metric(&|it| by_arm(1, it.versus.iter().map(versus).collect())),
            "items_dropped": by_arm(0, unranked.iter().map(|it| it[0].into()).collect()),
            "items_without_score": by_arm(0, unranked.iter().map(|it| it[1].into()).collect()),
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Evaluation { plan, requests, items, without_positives, unranked, .. } =
            &self.evaluation;
        writeln!(
            f,
            "requests: {requests}, of which {without_positives} have no positives; items: {items}"
        )?;
        writeln!(f, "{}", plan.conventions)?;
        for (arm, [dropped, without_score]) in
            plan.arms.iter().zip(unranked).filter(|it| *it.1 != [0; 2])
        {
            writeln!(
                f,
                "{arm}: items dropped: {dropped}; scores that are missing or NaN, and rank last: {without_score}"
            )?;
        }
        let width = plan.arms.iter().map(|arm| arm.chars().count()).max().unwrap_or(0);
        for Outcome { metric, requests, means, versus } in &self.results {
            if means[0].is_nan() {
                writeln!(f, "\n{metric}: no request counts")?;
                continue;
            }
            writeln!(
                f,
                "\n{metric}, over {requests} requests\n  {:width$}  {:.4}",
                plan.arms[0], means[0]
            )?;
            for ((arm, mean), (versus, losses)) in plan.arms.iter().zip(means).skip(1).zip(versus) {
                writeln!(f, "  {arm:width$}  {mean:.4}  {versus}")?;
                for Loss { request, values: [base, overlay] } in losses {
                    writeln!(f, "    lost on request {request}: {base:.4} -> {overlay:.4}")?;
                }
            }
        }
        Ok(())
    }
}
