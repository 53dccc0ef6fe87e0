use ndarray::{Array2, array};
use wolfcheck_learn::fit_linear_head;

/// `StandardScaler`, then `LogisticRegression(C=2, class_weight="balanced")`.
#[test]
fn the_fit_matches_scikit_learn() {
    let features = array![
        [1., 20., 5.],
        [2., 10., 5.],
        [0., 30., 5.],
        [3., 25., 5.],
        [4., 5., 5.],
        [2., 15., 5.],
        [5., 40., 5.],
        [1., 35., 5.]
    ];
    let head = fit_linear_head(features.view(), &[0, 0, 0, 0, 1, 1, 2, 2], 3, 0.5).unwrap();
    let odds = (head.weight.dot(&array![3., 22., 5.]) + head.bias).exp();
    let errors = &odds / odds.sum() - array![0.371966, 0.400171, 0.227863];
    assert!(errors.iter().all(|error| error.abs() < 1e-4), "{errors}");
}

#[test]
fn features_that_tell_nothing_give_even_odds() {
    let head = fit_linear_head(Array2::ones((3, 2)).view(), &[0, 0, 1], 2, 1.0).unwrap();
    assert!(head.weight.iter().chain(&head.bias).all(|&value| value == 0.0));
}
