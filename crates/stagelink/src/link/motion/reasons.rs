//! Explains the lanes that code motion leaves.

use super::costs::{HEAVIEST_LANE, State, Terms, choose};
use super::family::{Family, Problem, fixed_reason};
use super::graph::{Def, NodeId};
use super::resources::Reach;
use crate::link::boundary::Boundary;
use crate::report::Reason;

impl Problem {
    /// Tells each lane why it crosses, by trying what would go if lanes were dearer or resources free to move.
    pub fn note_reasons(&self, boundary: &mut Boundary, family: &Family) {
        let graph = &self.graph;
        let crossing = |reach: Reach| {
            let states =
                choose(graph, &self.demand.roots, Terms { lane: HEAVIEST_LANE, reach, adds_uniform_lanes: true })
                    .states;
            (states.iter().filter(|&&state| state == State::Crosses).count(), states)
        };
        let is_computable = |node: NodeId| !matches!(graph[node].def, Def::Source(_));
        let stays = |&lane: &usize| boundary.lanes[lane].uses.is_read;
        let count = (0..boundary.lanes.len())
            .filter(stays)
            .filter(|&lane| self.nodes.get(lane).is_none_or(Option::is_some))
            .count();
        let has_computable =
            family.lanes.iter().filter(|lane| stays(lane)).filter_map(|&lane| self.nodes[lane]).any(is_computable);
        let dearer = has_computable.then(|| crossing(Reach::Allowed));
        let freer = (has_computable && graph.nodes.iter().any(|node| node.reach == Reach::NeedsFlag))
            .then(|| crossing(Reach::NeedsFlag));
        let fewest = dearer.as_ref().map_or(count, |found| found.0);
        for &index in &family.lanes {
            let goes = |other: &Option<(usize, Vec<State>)>, than: usize, node: NodeId| {
                other.as_ref().is_some_and(|found| found.0 < than && found.1[node] != State::Crosses)
            };
            let is_specialized = |node: NodeId| {
                let mut sources = self.below(node).into_iter().filter(|&below| !is_computable(below)).peekable();
                sources.peek().is_some() && sources.all(|source| graph.nodes[source].obstacle == Reason::Specialized)
            };
            let lane = &mut boundary.lanes[index];
            lane.reason = match self.nodes[index] {
                _ if lane.is_moved() => Reason::Moved,
                None => fixed_reason(lane).unwrap_or(Reason::Independent),
                Some(node) if goes(&dearer, count, node) => Reason::Costly,
                Some(node) if goes(&freer, fewest, node) => Reason::NeedsResource,
                Some(node) if graph.is_uniform(node) && is_specialized(node) => Reason::Specialized,
                Some(node) => graph.nodes[node].obstacle,
            };
        }
    }
}
