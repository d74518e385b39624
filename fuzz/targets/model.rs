//! A model is refused with a message, or gives the same bits in blocks as when it is walked.

use std::ops::Range;

use dsvm_model::{Items, Kernel, Library, Model, Predictor};

const VALUES: [f64; 11] =
    [0.0, -0.3, 1.0, 0.1, f64::NAN, 7.0, -1e-36, 2.5, f64::INFINITY, 19.0, -2.0];

struct Awkward(Range<usize>);

impl Items for Awkward {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn value(&self, feature: usize, item: usize) -> f64 {
        VALUES[(self.0.start + item) * (feature + 1) % VALUES.len()]
    }
}

pub fn check(library: Library, file: &[u8]) {
    let model = match Model::read(library, file) {
        Ok(model) => model,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    let mut predictor = Predictor::new();
    let walked: Vec<_> = (0..VALUES.len())
        .flat_map(|item| predictor.predict(&model, &Awkward(item..item + 1)).to_vec())
        .collect();
    for kernel in Kernel::available() {
        let scores = predictor.set_kernel(kernel).predict(&model, &Awkward(0..VALUES.len()));
        assert!(
            scores
                .iter()
                .zip(&walked)
                .all(|(a, b)| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan())
        );
    }
    model.contributions(&Awkward(1..2), 0, 0);
}
