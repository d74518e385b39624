//! From raw scores to predictions, at the library's precision and with the same C functions.

use crate::Library;

#[derive(Clone, Copy)]
pub struct Link {
    pub function: Function,
    /// A LightGBM forest's raw score is a sum, and its prediction a mean.
    pub divisor: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Identity,
    /// Of this many times the score.
    Sigmoid(f64),
    Exponential,
    Softplus,
    SignedSquare,
    Step,
    Softmax,
}

impl Link {
    /// Changes the scores of one item after another, each of which has so many `outputs`.
    pub fn apply(self, library: Library, scores: &mut [f64], outputs: usize) {
        if self.divisor != 1.0 {
            scores.iter_mut().for_each(|score| *score /= self.divisor);
        }
        let in_floats = library == Library::XgBoost;
        let round = |x: f64| if in_floats { f64::from(x as f32) } else { x };
        let exp = |x: f64| if in_floats { f64::from((x as f32).exp()) } else { x.exp() };
        // XGBoost keeps its exponential finite.
        let largest = if in_floats { 88.7 } else { f64::INFINITY };
        let mut each =
            |function: &dyn Fn(f64) -> f64| scores.iter_mut().for_each(|it| *it = function(*it));
        match self.function {
            Function::Identity => {}
            Function::Sigmoid(slope) => each(&|x| {
                round(1.0 / round(1.0 + exp((-slope * x).clamp(-f64::INFINITY, largest))))
            }),
            Function::Exponential => each(&exp),
            Function::Softplus => each(&|x| x.exp().ln_1p()),
            Function::SignedSquare => each(&|x| x * x.abs()),
            Function::Step => each(&|x| (x > 0.0).into()),
            Function::Softmax => {
                for of_item in scores.chunks_exact_mut(outputs) {
                    let greatest = of_item.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                    of_item.iter_mut().for_each(|it| *it = exp(*it - greatest));
                    let total = round(of_item.iter().sum());
                    of_item.iter_mut().for_each(|it| *it = round(*it / total));
                }
            }
        }
    }
}
