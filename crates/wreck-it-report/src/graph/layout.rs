//! Places a graph on a grid of fixed width, each node below all that it waits for.
//!
//! A large graph grows downwards and stays legible. A node is placed only when a task that is next
//! in the file needs it, and as near to what it waits for as there is room, which keeps edges short.

use super::Graph;

pub(crate) const NODE: (usize, usize) = (148, 42);
const CELL: (usize, usize) = (NODE.0 + 14, NODE.1 + 30);
const COLUMNS: usize = 7;

pub(crate) struct Layout {
    pub(crate) width: usize,
    pub(crate) height: usize,
    /// The middle of each node's top edge. A gate that holds nothing back has none.
    pub(crate) places: Vec<Option<(usize, usize)>>,
}

/// Which cells are taken.
#[derive(Default)]
struct Grid {
    rows: Vec<[bool; COLUMNS]>,
    /// For each row, itself if it has room, and otherwise a later row to look at.
    next_open: Vec<usize>,
}

impl Grid {
    /// Takes a cell in the first row from `row` on that has room.
    fn take(&mut self, mut row: usize, near: usize) -> (usize, usize) {
        self.rows.resize(self.rows.len().max(row + 1), [false; COLUMNS]);
        self.rows.extend(
            self.rows.last().is_some_and(|last| last.contains(&true)).then_some([false; COLUMNS]),
        );
        self.next_open.extend(self.next_open.len()..self.rows.len());
        while self.next_open[row] != row {
            self.next_open[row] = self.next_open[self.next_open[row]];
            row = self.next_open[row];
        }
        let free = (0..COLUMNS).filter(|&column| !self.rows[row][column]);
        let column = free.min_by_key(|column| column.abs_diff(near)).unwrap_or(near);
        self.rows[row][column] = true;
        self.next_open[row] += usize::from(!self.rows[row].contains(&false));
        (column, row)
    }
}

impl Layout {
    pub(crate) fn of(graph: &Graph) -> Self {
        let (mut parents, mut is_linked) =
            (vec![Vec::new(); graph.nodes.len()], vec![false; graph.nodes.len()]);
        for edge in &graph.edges {
            parents[edge.to].push(edge.from);
            (is_linked[edge.from], is_linked[edge.to]) = (true, true);
        }
        let (mut grid, mut cells) = (Grid::default(), vec![None::<(usize, usize)>; parents.len()]);
        let (linked, loose): (Vec<_>, Vec<_>) =
            graph.used_nodes().map(|(node, _)| node).partition(|&node| is_linked[node]);
        let mut next: Vec<_> = linked.into_iter().rev().map(|node| (node, false)).collect();
        // Nothing starts further up than this, where the tasks just before it in the file are.
        let mut floor = 0;
        while let Some((node, has_parents_placed)) = next.pop() {
            if cells[node].is_none() && !has_parents_placed {
                next.push((node, true));
                next.extend(parents[node].iter().rev().map(|&parent| (parent, false)));
            } else if cells[node].is_none() {
                let above = parents[node].iter().filter_map(|&parent| cells[parent]);
                let near = above.clone().map(|(column, _)| column).sum::<usize>()
                    / parents[node].len().max(1);
                let cell = grid.take(above.map(|(_, row)| row + 1).max().unwrap_or(floor), near);
                (cells[node], floor) = (Some(cell), floor.max(cell.1.saturating_sub(COLUMNS)));
            }
        }
        let below_all = cells.iter().flatten().map(|(_, row)| row + 1).max().unwrap_or(0);
        loose.into_iter().for_each(|node| cells[node] = Some(grid.take(below_all, 0)));
        let (columns, rows) =
            cells.iter().flatten().fold((1, 0), |(columns, rows), (column, row)| {
                (columns.max(column + 1), rows.max(row + 1))
            });
        let place = |(column, row)| (column * CELL.0 + CELL.0 / 2, row * CELL.1);
        Self {
            width: columns * CELL.0,
            height: rows * CELL.1,
            places: cells.into_iter().map(|cell| cell.map(place)).collect(),
        }
    }

    /// An SVG path from the foot of one node to the head of another.
    pub(crate) fn path(&self, from: usize, to: usize) -> Option<String> {
        let ((x1, top), (x2, y2)) = (self.places[from]?, self.places[to]?);
        let (y1, half) = (top + NODE.1, (CELL.1 - NODE.1) / 2);
        let curve = |y: usize, from: usize, to: usize| {
            format!("C{from} {0} {to} {0} {to} {1}", y + half, y + 2 * half)
        };
        if y2 - top == CELL.1 {
            return Some(format!("M{x1} {y1}{}", curve(y1, x1, x2)));
        }
        // A long edge runs down between two columns, where it passes behind no node.
        let side = if x2 < x1 { x1 - CELL.0 / 2 } else { x1 + CELL.0 / 2 };
        let gutter = side + from % 5 * 2 - 4;
        Some(format!(
            "M{x1} {y1}{}V{}{}",
            curve(y1, x1, gutter),
            y2 - 2 * half,
            curve(y2 - 2 * half, gutter, x2)
        ))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::graph::{Edge, Node};

    #[test]
    fn every_node_has_a_cell_of_its_own_below_all_that_it_waits_for() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut order: Vec<_> = (0..random.usize(..120)).collect();
            random.shuffle(&mut order);
            let mut edges = Vec::new();
            for (at, &to) in order.iter().enumerate().skip(1) {
                edges.extend((0..random.usize(..3)).map(|_| Edge {
                    from: order[random.usize(..at)],
                    to,
                    is_membership: false,
                }));
            }
            let node =
                |_| Node { name: String::new(), title: String::new(), status: None, is_used: true };
            let graph = Graph { nodes: order.iter().map(node).collect(), edges };
            let Layout { places, width, height } = Layout::of(&graph);
            let places: Vec<_> =
                places.into_iter().flatten().filter(|&(x, y)| x < width && y < height).collect();
            assert_eq!(places.iter().collect::<HashSet<_>>().len(), order.len(), "{seed}");
            assert!(
                graph.edges.iter().all(|edge| places[edge.from].1 < places[edge.to].1),
                "{seed}"
            );
        }
    }
}
