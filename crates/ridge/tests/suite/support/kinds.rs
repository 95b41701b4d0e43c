//! The kinds of data on which the obvious formulas fail. They can be stacked.

use super::{Case, SHAPES};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Plain,
    /// Four cells in five are 0.
    MostlyZeros,
    /// Noise of 1e-8.
    NearlyPerfect,
    /// y has nothing to do with X.
    PureNoise,
    /// Columns 0 to 2 are the levels of one category, and sum to 1.
    Indicators,
    /// Column 3 marks one row, which then has leverage 1.
    LoneIndicator,
    /// Column 4 is twice column 0.
    DuplicateColumn,
    /// Column 1 is 1e-7 from column 0.
    NearDuplicate,
    /// Column 2 is all 0.1.
    ConstantColumn,
    /// Column 1 is all 0.
    ZeroColumn,
    /// The last two rows repeat the features of the first two.
    RepeatedRows,
    /// One cell is 100 times the rest.
    Outlier,
    /// Means of 1e8, with a spread of 1.
    LargeMeans,
    /// Column 0 is near 1.7e9 and y near 1e9, with a spread of 1.
    Timestamps,
    /// Column scales span 1e8.
    SpreadScales,
    /// Two wild rows have weight 0.
    ZeroWeights,
    /// Weights run from 1 to 1e11.
    HugeWeights,
}

impl Kind {
    /// In an order in which they stack without undoing each other.
    pub const ALL: [Kind; 17] = {
        use Kind::*;
        [
            Plain,
            MostlyZeros,
            Indicators,
            LoneIndicator,
            NearDuplicate,
            Outlier,
            RepeatedRows,
            NearlyPerfect,
            PureNoise,
            LargeMeans,
            Timestamps,
            SpreadScales,
            DuplicateColumn,
            ConstantColumn,
            ZeroColumn,
            ZeroWeights,
            HugeWeights,
        ]
    };

    /// `case` needs five columns and five rows.
    pub fn apply(self, case: Case) -> Case {
        let (rows, features) = (case.rows(), case.features());
        let mut random = case.generator(100 + self as u64);
        let mut changed = match self {
            Kind::Plain => case,
            Kind::MostlyZeros => {
                case.map_x(|i, j, x| if random.0.f64() < 0.2 { x[(i, j)] } else { 0.0 })
            }
            Kind::NearlyPerfect => case.with_noise(1e-8),
            Kind::PureNoise => case.map_y(|_, _| random.normal()),
            Kind::Indicators => {
                case.map_x(|i, j, x| if j < 3 { f64::from(i % 3 == j) } else { x[(i, j)] })
            }
            Kind::LoneIndicator => case.with_column(3, |i, _| f64::from(i == 2)),
            Kind::DuplicateColumn => case.with_column(4, |i, x| 2.0 * x[(i, 0)]),
            Kind::NearDuplicate => case.with_column(1, |i, x| x[(i, 0)] + 1e-7 * random.normal()),
            Kind::ConstantColumn => case.with_column(2, |_, _| 0.1),
            Kind::ZeroColumn => case.with_column(1, |_, _| 0.0),
            Kind::RepeatedRows => case.map_x(|i, j, x| x[(i % (rows - 2), j)]),
            Kind::Outlier => case.with_column(0, |i, x| if i == 1 { 100.0 } else { x[(i, 0)] }),
            Kind::LargeMeans => case.map_x(|i, j, x| x[(i, j)] + 1e8 * (1 + j % 3) as f64),
            Kind::Timestamps => case.with_column(0, |i, x| x[(i, 0)] + 1.7e9).map_y(|_, y| y + 1e9),
            Kind::SpreadScales => {
                // Powers of two, so that columns which are dependent stay exactly so.
                let mut powers: Vec<usize> =
                    (0..features).map(|j| 27 * j / (features - 1)).collect();
                random.0.shuffle(&mut powers);
                case.map_x(|i, j, x| x[(i, j)] * 2f64.powi(powers[j] as i32 - 13))
            }
            Kind::ZeroWeights => {
                let wild = |i: usize| i == 0 || i == rows / 2;
                let weights =
                    (0..rows).map(|i| if wild(i) { 0.0 } else { case.weights[i] }).collect();
                (Case { weights, ..case })
                    .map_x(|i, j, x| if wild(i) { 1e12 * random.normal() } else { x[(i, j)] })
                    .map_y(|i, y| if wild(i) { -1e15 } else { y })
            }
            Kind::HugeWeights => {
                let weights = case.weights.iter().map(|w| w * random.between(1.0, 1e11)).collect();
                Case { weights, ..case }
            }
        };
        changed.kinds.push(self);
        changed.named(format!("{self:?}"))
    }

    /// This kind in every shape.
    pub fn shapes(self) -> Vec<Case> {
        let case = |(rows, features), seed| self.apply(Case::random(rows, features, seed));
        SHAPES.into_iter().zip(10 * self as u64..).map(|(shape, seed)| case(shape, seed)).collect()
    }

    /// This kind in every shape and with every variant of the objective.
    pub fn cases(self) -> Vec<Case> {
        self.shapes().iter().flat_map(Case::variants).collect()
    }
}

/// One test for each kind, named after it.
macro_rules! test_each_kind {
    ($check:path) => {
        $crate::support::test_each_kind!($check:
            plain Plain, mostly_zeros MostlyZeros, nearly_perfect NearlyPerfect, pure_noise PureNoise,
            indicators Indicators, lone_indicator LoneIndicator, duplicate_column DuplicateColumn,
            near_duplicate NearDuplicate, constant_column ConstantColumn, zero_column ZeroColumn,
            repeated_rows RepeatedRows, outlier Outlier, large_means LargeMeans, timestamps Timestamps,
            spread_scales SpreadScales, zero_weights ZeroWeights, huge_weights HugeWeights);
    };
    ($check:path: $($name:ident $kind:ident),*) => {$(
        #[test]
        fn $name() {
            $check($crate::support::Kind::$kind);
        }
    )*};
}
pub(crate) use test_each_kind;
