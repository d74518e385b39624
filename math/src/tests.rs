use crate::{columns, exp, kernels, log, log1p, pow};

const SPECIAL: [f64; 20] = [
    0.0,
    1.0,
    2.0,
    3.0,
    0.5,
    2.5,
    1.0 - f64::EPSILON / 2.0,
    1.0 + f64::EPSILON,
    5e-324,
    1e-310,
    f64::MIN_POSITIVE,
    699.9,
    709.7,
    709.8,
    745.1,
    745.2,
    9_007_199_254_740_991.0,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

/// Every pair of special values, then pairs of many sizes whose power is mostly finite.
fn samples() -> (Vec<f64>, Vec<f64>) {
    let special = || SPECIAL.into_iter().flat_map(|value| [value, -value]);
    let mut pairs: Vec<_> = special().flat_map(|x| special().map(move |y| (x, y))).collect();
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..200_000 {
        let mut within = |size: f64| (2.0 * random.f64() - 1.0) * size;
        let x = match round % 5 {
            0 => within(1.0),
            1 => within(750.0),
            2 => 1.0 + within(0.45),
            3 => 1.0 + within(1.0).powi(15),
            _ => within(1070.0).exp2(),
        };
        let y = if round % 2 == 0 { within(745.0) / x.abs().ln() } else { within(9.0) };
        pairs.push((x, if round % 7 == 0 { y.round() } else { y }));
    }
    pairs.into_iter().unzip()
}

/// How many doubles apart the two are. A NaN is near only another, and signs must agree.
fn distance(a: f64, b: f64) -> u64 {
    match (a.is_finite() && b.is_finite(), a.is_nan() && b.is_nan()) {
        (true, _) => a.to_bits().abs_diff(b.to_bits()),
        (_, true) => 0,
        _ => {
            if a == b {
                0
            } else {
                u64::MAX
            }
        }
    }
}

#[test]
fn each_is_within_one_ulp_of_the_rounded_true_value() {
    let (xs, ys) = samples();
    for (x, y) in xs.into_iter().zip(ys) {
        assert!(distance(exp(x), pxfm::f_exp(x)) <= 1, "exp({x:e})");
        assert!(distance(log(x), pxfm::f_log(x)) <= 1, "log({x:e})");
        assert!(distance(log1p(x), x.ln_1p()) <= 1, "log1p({x:e})");
        assert!(distance(pow(x, y), x.powf(y)) <= 1, "pow({x:e}, {y:e}) = {:e}", pow(x, y));
    }
}

#[test]
fn a_power_that_is_a_double_is_exact() {
    for base in 2..2000_u64 {
        for (exponent, power) in
            (1..).map_while(|it| Some((it, base.checked_pow(it).filter(|&it| it < 1 << 53)?)))
        {
            assert_eq!(pow(base as f64, exponent.into()), power as f64);
        }
        assert_eq!(pow((base * base) as f64, 0.5), base as f64);
    }
    for exponent in -1074..1024 {
        assert_eq!(pow(2.0, exponent.into()), f64::from(exponent).exp2());
    }
    for x in samples().0 {
        assert_eq!((distance(pow(x, 1.0), x), distance(pow(x, 2.0), x * x)), (0, 0), "{x:e}");
    }
    assert_eq!([exp(0.0), log(1.0), log(std::f64::consts::E)], [1.0, 0.0, 1.0]);
}

#[test]
fn columns_have_the_bits_of_one_number_at_a_time_with_or_without_fma_hardware() {
    let (xs, ys) = samples();
    type Column<'a> = &'a dyn Fn(&mut [f64], &[f64], &[f64]);
    let compare = |name: &str, column: Column<'_>, one: &dyn Fn(f64, f64) -> [f64; 2]| {
        // Parts of 31 are too short for AVX-512, so they use AVX2 on any processor.
        for len in [xs.len() - 1, 31] {
            let mut results = vec![0.0; xs.len()];
            for (part, results) in results.chunks_mut(len).enumerate() {
                column(results, &xs[part * len..], &ys[part * len..]);
            }
            for ((&x, &y), result) in xs.iter().zip(&ys).zip(results) {
                assert_eq!(
                    one(x, y).map(|it| distance(it, result)),
                    [0, 0],
                    "{name}({x:e}, {y:e})"
                );
            }
        }
    };
    // Outside a function that enables FMA, a kernel calls the library for each fused step.
    compare("exp", &|to, xs, _| columns::exp(to, xs), &|x, _| [exp(x), kernels::exp(x)]);
    compare("log", &|to, xs, _| columns::log(to, xs), &|x, _| [log(x), kernels::log(x)]);
    compare("log1p", &|to, xs, _| columns::log1p(to, xs), &|x, _| [log1p(x), kernels::log1p(x)]);
    compare("pow", &columns::pow, &|x, y| [pow(x, y), kernels::pow(x, y)]);
    compare("pow_by", &|to, xs, _| columns::pow_by(to, xs, 0.7), &|x, _| {
        [pow(x, 0.7), kernels::pow(x, 0.7)]
    });
}
