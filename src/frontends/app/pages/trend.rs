//! Where the points of the health chart go.

/// The plot's edges within the chart, in pixels.
const LEFT: f64 = 44.0;
const RIGHT: f64 = 940.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 142.0;

pub struct HealthChart {
    pub points: Vec<ChartPoint>,
    /// The height and the score of each grid line.
    pub levels: [(f64, f64); 3],
}

pub struct ChartPoint {
    pub x: f64,
    pub y: f64,
    pub at: i64,
    pub score: Option<f64>,
}

impl HealthChart {
    /// From times and scores, oldest first. The scale runs from a round number below the lowest score up to 1.
    pub fn of(scores: &[(i64, f64)]) -> Self {
        let lowest = scores.iter().map(|(_, score)| *score).fold(0.9, f64::min);
        let floor = (lowest * 10.0).floor() / 10.0;
        let height = |score: f64| (BOTTOM - (score - floor) / (1.0 - floor) * (BOTTOM - TOP)).round();
        let (first, last) = (scores.first().map_or(0, |it| it.0), scores.last().map_or(0, |it| it.0));
        let across =
            |at: i64| (RIGHT - (last - at) as f64 / (last - first).max(1) as f64 * (RIGHT - LEFT)).round();
        Self {
            points: scores
                .iter()
                .map(|&(at, score)| ChartPoint { x: across(at), y: height(score), at, score: Some(score) })
                .collect(),
            levels: [floor, floor.midpoint(1.0), 1.0].map(|score| (height(score), score)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_the_plot_and_copes_with_one_run() {
        let places =
            |scores: &[_]| HealthChart::of(scores).points.iter().map(|it| (it.x, it.y)).collect::<Vec<_>>();
        assert_eq!(places(&[(0, 0.5), (5, 0.75), (10, 1.0)]), [(LEFT, BOTTOM), (492.0, 77.0), (RIGHT, TOP)]);
        assert_eq!(places(&[(7, 1.0)]), [(RIGHT, TOP)]);
    }
}
