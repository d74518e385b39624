//! The choices on which public tools disagree. Every result names them.

use std::fmt;

use dsvm_columns::{Failure, Places};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::{Display, EnumString, VariantNames};

/// Sums of larger exponential gains could overflow.
const LARGEST_EXPONENT: f64 = 512.0;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Conventions {
    pub gain: Gain,
    pub ties: Ties,
    pub no_positives: NoPositives,
}

#[derive(
    Clone, Copy, Default, PartialEq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Gain {
    /// 2^label - 1
    #[default]
    Exponential,
    Linear,
}

#[derive(
    Clone, Copy, Default, PartialEq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Ties {
    #[default]
    Average,
    /// A constant score is then perfect on a log that is sorted by label, and a tuner finds that.
    Input,
}

/// The value of a request in which no label is above zero.
#[derive(
    Clone, Copy, Default, PartialEq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
pub enum NoPositives {
    #[default]
    #[strum(serialize = "skip")]
    Skip,
    #[strum(serialize = "0")]
    Zero,
    #[strum(serialize = "1")]
    One,
}

impl Conventions {
    /// Turns each label into its gain, which is above zero just if the label is.
    pub(crate) fn gains(
        self,
        mut labels: Vec<f64>,
        places: Places<'_>,
    ) -> Result<Vec<f64>, Failure> {
        let largest =
            if self.gain == Gain::Linear { libm::exp2(LARGEST_EXPONENT) } else { LARGEST_EXPONENT };
        if let Some(row) = labels.iter().position(|label| !(0.0..=largest).contains(label)) {
            let problem = match labels[row] {
                label if label.is_nan() => {
                    "has no label; give it 0, or leave the row out".to_owned()
                }
                label if label < 0.0 => format!("has the label {label:?}, and none may be below 0"),
                label if self.gain == Gain::Linear => {
                    format!("has the label {label:?}, which is too large")
                }
                label => format!(
                    "has the label {label:?}, too large for a gain of 2^label - 1; choose the linear gain"
                ),
            };
            return Err(Failure::Refused(format!("{} {problem}", places(row))));
        }
        for label in labels.iter_mut().filter(|_| self.gain == Gain::Exponential) {
            *label = match *label as u8 {
                grade @ ..32 if f64::from(grade) == *label => f64::from((1_u32 << grade) - 1),
                _ => (libm::exp2(*label) - 1.0).max(f64::MIN_POSITIVE),
            };
        }
        Ok(labels)
    }

    pub(crate) fn to_json(self) -> Value {
        let Conventions { gain, ties, no_positives } = self;
        json!({ "gain": gain.to_string(), "ties": ties.to_string(), "no_positives": no_positives.to_string() })
    }
}

impl fmt::Display for Conventions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gain = if self.gain == Gain::Linear { "the label" } else { "2^label - 1" };
        let ties = if self.ties == Ties::Input { "keep their input order" } else { "are averaged" };
        let none = match self.no_positives {
            NoPositives::Skip => "is left out".to_owned(),
            value => format!("counts as {value}"),
        };
        write!(f, "The gain is {gain}, ties {ties}, and a request with no positives {none}.")
    }
}
