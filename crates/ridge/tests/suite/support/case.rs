//! Seeded problems.

use ridge::{Intercept, Mat, Penalty, PenaltyMatrix, Ridge};

use super::{Kind, mean_and_scale};

pub const INTERCEPTS: [Intercept; 3] = [Intercept::Free, Intercept::Penalized, Intercept::None];

/// Tall, wide, and both sides of square, where the library changes route.
pub const SHAPES: [(usize, usize); 5] = [(20, 6), (7, 12), (9, 7), (8, 7), (7, 7)];

pub struct Random(pub fastrand::Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Random(fastrand::Rng::with_seed(seed))
    }

    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * (1.0 - self.0.f64()).ln()).sqrt();
        radius * (std::f64::consts::TAU * self.0.f64()).cos()
    }

    pub fn normals(&mut self, rows: usize, cols: usize) -> Mat {
        Mat::from_fn(rows, cols, |_, _| self.normal())
    }

    /// Even in the logarithm.
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low * (high / low).powf(self.0.f64())
    }
}

/// Data, and every part of the objective but α.
#[derive(Clone, Debug)]
pub struct Case {
    pub name: String,
    pub seed: u64,
    pub kinds: Vec<Kind>,
    pub is_mixture: bool,
    pub x: Mat,
    pub y: Mat,
    pub weights: Vec<f64>,
    pub intercept: Intercept,
    pub standardize: bool,
    pub factors: Vec<f64>,
    pub matrix: Option<Mat>,
    /// A row for each target.
    pub prior: Option<Mat>,
}

impl Case {
    pub fn new(name: &str, x: Mat, y: Mat) -> Case {
        let (weights, factors) = (vec![1.0; x.rows()], vec![1.0; x.cols()]);
        let (name, intercept) = (name.into(), Intercept::Free);
        Case {
            name,
            seed: 0,
            kinds: Vec::new(),
            is_mixture: false,
            x,
            y,
            weights,
            intercept,
            standardize: false,
            factors,
            matrix: None,
            prior: None,
        }
    }

    /// Normal features with means near 1, and a noisy linear target.
    pub fn random(rows: usize, features: usize, seed: u64) -> Case {
        Case::with_targets(rows, features, 1, seed)
    }

    pub fn with_targets(rows: usize, features: usize, targets: usize, seed: u64) -> Case {
        let mut random = Random::new(seed);
        let means = random.normals(1, features);
        let x = Mat::from_fn(rows, features, |_, j| means[(0, j)] + random.normal());
        let name = format!("{rows}×{features} seed {seed}");
        Case { seed, ..Case::new(&name, x, Mat::zeros(rows, targets)) }.with_noise(1.0)
    }

    /// A generator for one `purpose`, so that changes to a case do not disturb each other.
    pub fn generator(&self, purpose: u64) -> Random {
        Random::new(self.seed.wrapping_mul(1000).wrapping_add(purpose) ^ 0x5eed_0000_0000)
    }

    /// Redraws y as 3 + Xβ + noise.
    pub fn with_noise(mut self, noise: f64) -> Case {
        let mut random = self.generator(1);
        let betas = random.normals(self.y.cols(), self.features());
        let cell = |i, t| 3.0 + dot(self.x.row(i), betas.row(t)) + noise * random.normal();
        self.y = Mat::from_fn(self.rows(), self.y.cols(), cell);
        self
    }

    pub fn rows(&self) -> usize {
        self.x.rows()
    }

    pub fn features(&self) -> usize {
        self.x.cols()
    }

    /// The rows with a weight above 0.
    pub fn counted(&self) -> Vec<usize> {
        (0..self.rows()).filter(|&i| self.weights[i] > 0.0).collect()
    }

    pub fn total_weight(&self) -> f64 {
        self.weights.iter().sum()
    }

    pub fn named(self, note: impl std::fmt::Display) -> Case {
        Case { name: format!("{}, {note}", self.name), ..self }
    }

    pub fn map_x(self, mut cell: impl FnMut(usize, usize, &Mat) -> f64) -> Case {
        Case { x: Mat::from_fn(self.rows(), self.features(), |i, j| cell(i, j, &self.x)), ..self }
    }

    pub fn map_y(self, mut cell: impl FnMut(usize, f64) -> f64) -> Case {
        Case { y: Mat::from_fn(self.rows(), self.y.cols(), |i, t| cell(i, self.y[(i, t)])), ..self }
    }

    pub fn with_column(self, column: usize, mut cell: impl FnMut(usize, &Mat) -> f64) -> Case {
        self.map_x(|i, j, x| if j == column { cell(i, x) } else { x[(i, j)] })
    }

    pub fn with_intercept(self, intercept: Intercept) -> Case {
        Case { intercept, ..self }.named(format!("{intercept:?}"))
    }

    pub fn standardized(self) -> Case {
        Case { standardize: true, ..self }.named("standardised")
    }

    /// Multiplies the weights by 0.1 to 10.
    pub fn weighted(mut self) -> Case {
        let mut random = self.generator(2);
        self.weights.iter_mut().for_each(|weight| *weight *= random.between(0.1, 10.0));
        self.named("weighted")
    }

    /// Factors from 0.01 to 10.
    pub fn unequally_penalised(mut self) -> Case {
        let mut random = self.generator(3);
        self.factors.iter_mut().for_each(|factor| *factor *= random.between(0.01, 10.0));
        self.named("factors")
    }

    pub fn unpenalised(mut self, column: usize) -> Case {
        self.factors[column] = 0.0;
        self.named(format!("column {column} unpenalised"))
    }

    /// Differences of this `order` on all the columns but the first.
    pub fn smoothed(self, order: usize) -> Case {
        let p = self.features();
        let mut rows =
            Vec::from_iter((1..p).map(|i| Vec::from_iter((0..p).map(|j| f64::from(i == j)))));
        for _ in 0..order {
            let gap =
                |pair: &[Vec<f64>]| pair[1].iter().zip(&pair[0]).map(|(a, b)| a - b).collect();
            rows = rows.windows(2).map(gap).collect();
        }
        let cell =
            |i, j| f64::from(i + j == 0) + rows.iter().map(|row| row[i] * row[j]).sum::<f64>();
        Case { matrix: Some(Mat::from_fn(p, p, cell)), ..self }.named(format!("order {order}"))
    }

    /// A dense penalty matrix of this `rank`, of whole numbers so that it is exactly that.
    pub fn tied(self, rank: usize) -> Case {
        let (p, mut random) = (self.features(), self.generator(4));
        let root = Mat::from_fn(p, rank, |_, _| (8.0 * random.normal()).round());
        let matrix = Mat::from_fn(p, p, |i, j| dot(root.row(i), root.row(j)) / 64.0);
        Case { matrix: Some(matrix), ..self }.named(format!("rank {rank}"))
    }

    /// Prior means of about one standard deviation of y for each of x.
    pub fn with_prior(self) -> Case {
        let mut random = self.generator(5);
        let scale = |column: Vec<f64>| Some(mean_and_scale(&self, &column).1).filter(|&s| s > 0.0);
        let cell = |t, j| {
            random.normal() * scale(self.y.column(t)).unwrap_or(1.0)
                / scale(self.x.column(j)).unwrap_or(1.0)
        };
        Case { prior: Some(Mat::from_fn(self.y.cols(), self.features(), cell)), ..self }
            .named("prior")
    }

    /// Each intercept mode with a prior, with differences, and with a prior and a singular matrix.
    pub fn general_variants(&self) -> Vec<Case> {
        let settings = [
            self.clone().standardized().with_prior(),
            self.clone().weighted().smoothed(2),
            self.clone()
                .weighted()
                .standardized()
                .unequally_penalised()
                .tied(self.features() - 1)
                .with_prior(),
        ];
        settings.iter().flat_map(Case::in_each_intercept).collect()
    }

    pub fn rounded_to_f32(self) -> Case {
        let round = |value: f64| f64::from(value as f32);
        self.map_x(|i, j, x| round(x[(i, j)])).map_y(|_, y| round(y)).named("f32 values")
    }

    pub fn pick_rows(&self, rows: &[usize]) -> Case {
        let pick = |from: &Mat| Mat::from_fn(rows.len(), from.cols(), |i, j| from[(rows[i], j)]);
        let weights = rows.iter().map(|&i| self.weights[i]).collect();
        Case { x: pick(&self.x), y: pick(&self.y), weights, ..self.clone() }
    }

    pub fn pick_columns(&self, columns: &[usize]) -> Case {
        let x = Mat::from_fn(self.rows(), columns.len(), |i, j| self.x[(i, columns[j])]);
        Case { x, factors: columns.iter().map(|&j| self.factors[j]).collect(), ..self.clone() }
    }

    pub fn in_each_intercept(&self) -> [Case; 3] {
        INTERCEPTS.map(|intercept| self.clone().with_intercept(intercept))
    }

    /// Each intercept mode: plain; weighted and standardised; and with unequal factors, one 0.
    pub fn variants(&self) -> Vec<Case> {
        let last = self.features() - 1;
        let settings = [
            self.clone(),
            self.clone().weighted().standardized(),
            self.clone().weighted().unequally_penalised().unpenalised(last),
        ];
        settings.iter().flat_map(Case::in_each_intercept).collect()
    }

    /// `ridge` with this case's objective.
    pub fn configure(&self, ridge: Ridge) -> Ridge {
        let mut ridge = ridge.intercept(self.intercept).standardize(self.standardize);
        if let Some(matrix) = &self.matrix {
            ridge = ridge.penalty_matrix(PenaltyMatrix::new(matrix).unwrap());
        }
        if let Some(prior) = &self.prior {
            ridge = ridge.prior_means(prior.clone());
        }
        match self.factors.iter().all(|&factor| factor == 1.0) {
            true => ridge,
            false => ridge.penalty_factors(self.factors.clone()),
        }
    }

    pub fn ridge(&self, alpha: f64) -> Ridge {
        self.configure(Ridge::new(Penalty::Alpha(alpha)))
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn norm(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, f64::hypot)
}
