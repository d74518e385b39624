//! A large set of formulas.

use crate::sample::REALS;

/// Formulas like the samples', each of which uses inputs and the one ten before it.
pub fn large_set(count: usize) -> String {
    let formula = |at: usize| {
        let (x, y, weight) = (REALS[at % 7], REALS[at / 7 % 7], 0.5 + at as f64 / 1000.0);
        let earlier =
            at.checked_sub(10).map_or("quality".to_owned(), |earlier| format!("f{earlier}"));
        let expression = match at % 6 {
            0 => format!("{weight} * {earlier} + 0.01 * min({x}, {at}) * {y}"),
            1 => format!("if({x} < {weight} && stock > {}, 1.1, 0.9) * {earlier}", at % 5),
            2 => format!("{earlier} * (1 + {weight} * exp(-{x} / {at}))"),
            3 => format!("({earlier} + {x}) / (1 + {weight} * {y})"),
            4 => format!("if(category == {}, {weight}, 1) * sqrt(max({earlier}, 0))", at % 17),
            _ => format!("{earlier} + log(1 + {weight} * {x})"),
        };
        format!("f{at} = {expression}\n")
    };
    let last: Vec<_> = (count - 11..count - 1).map(|at| format!("f{at}")).collect();
    (0..count - 1).map(formula).collect::<String>() + "score = " + &last.join(" + ")
}
