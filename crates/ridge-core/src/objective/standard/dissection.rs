//! Nested dissection: an order of elimination that keeps a sparse factor sparse. For differences it
//! also makes the basis hierarchical, and so well conditioned.

/// For each node, the round in which it was chosen to separate others. Later rounds go first.
pub(super) fn rounds<Links: Iterator<Item = usize>>(
    nodes: usize,
    links: impl Fn(usize) -> Links,
) -> Vec<usize> {
    const OPEN: usize = usize::MAX;
    let (mut rounds, mut visits, mut searches) = (vec![OPEN; nodes], vec![0; nodes], 0);
    for round in 0.. {
        let before = searches;
        for start in 0..nodes {
            if rounds[start] != OPEN || visits[start] > before {
                continue;
            }
            // The open nodes that `from` reaches, each with its distance, nearest first.
            let mut search = |from: usize| {
                searches += 1;
                let (mut found, mut next) = (vec![(from, 0)], 0);
                visits[from] = searches;
                while let Some(&(node, distance)) = found.get(next) {
                    for other in links(node).filter(|&other| rounds[other] == OPEN) {
                        if std::mem::replace(&mut visits[other], searches) != searches {
                            found.push((other, distance + 1));
                        }
                    }
                    next += 1;
                }
                found
            };
            let far = search(start).pop().map_or(start, |last| last.0);
            let found = search(far);
            let (middle, last) = (found[found.len() / 2].1, found[found.len() - 1].1);
            let separates = |distance: usize| last < 2 || distance == middle.min(last - 1);
            found.iter().filter(|node| separates(node.1)).for_each(|node| rounds[node.0] = round);
        }
        if searches == before {
            break;
        }
    }
    rounds
}
