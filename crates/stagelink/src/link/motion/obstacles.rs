//! Explains the lanes that code motion leaves.

use index_vec::IndexVec;

use super::costs::{HEAVIEST_LANE, State, Terms, choose};
use super::family::{Family, Problem, fixed_obstacle};
use super::graph::Def;
use super::resources::Reach;
use crate::link::ids::{LaneId, NodeId};
use crate::link::table::Boundary;
use crate::link::table::Obstacle;

impl Problem {
    /// Tells each lane why it crosses, by trying what would go if lanes were dearer or resources free to move.
    pub fn note_obstacles(&self, boundary: &mut Boundary, family: &Family) {
        let graph = &self.graph;
        let crossing = |reach: Reach| {
            let states =
                choose(graph, &self.demand.roots, Terms { lane: HEAVIEST_LANE, reach, adds_uniform_lanes: true })
                    .states;
            (states.iter().filter(|&&state| state == State::Crosses).count(), states)
        };
        let is_computable = |node: NodeId| !matches!(graph[node].def, Def::Source(_));
        let stays = |&lane: &LaneId| boundary.lanes[lane].uses.is_read;
        let count =
            boundary.lane_ids().filter(stays).filter(|&lane| self.nodes.get(lane).is_none_or(Option::is_some)).count();
        let has_computable =
            family.lanes.iter().filter(|lane| stays(lane)).filter_map(|&lane| self.nodes[lane]).any(is_computable);
        let dearer = has_computable.then(|| crossing(Reach::Allowed));
        let freer = (has_computable && graph.nodes.iter().any(|node| node.reach == Reach::NeedsFlag))
            .then(|| crossing(Reach::NeedsFlag));
        let fewest = dearer.as_ref().map_or(count, |found| found.0);
        for &index in &family.lanes {
            let goes = |other: &Option<(usize, IndexVec<NodeId, State>)>, than: usize, node: NodeId| {
                other.as_ref().is_some_and(|found| found.0 < than && found.1[node] != State::Crosses)
            };
            let is_specialized = |node: NodeId| {
                let mut sources = self.below(node).into_iter().filter(|&below| !is_computable(below)).peekable();
                sources.peek().is_some() && sources.all(|source| graph.nodes[source].obstacle == Obstacle::Specialized)
            };
            let lane = &mut boundary.lanes[index];
            lane.decision.obstacle = Some(match self.nodes[index] {
                None => fixed_obstacle(lane).unwrap_or(Obstacle::Independent),
                Some(node) if goes(&dearer, count, node) => Obstacle::Costly,
                Some(node) if goes(&freer, fewest, node) => Obstacle::NeedsResource,
                Some(node) if graph.is_uniform(node) && is_specialized(node) => Obstacle::Specialized,
                Some(node) => graph.nodes[node].obstacle,
            });
        }
    }
}
