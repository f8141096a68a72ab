//! The minimum cut of a flow network, by Dinic's algorithm.

/// More than any sum of finite capacities.
pub(super) const UNCUTTABLE: u64 = 1 << 56;

const NONE: u32 = u32::MAX;

/// Edge `n ^ 1` is the reverse of edge `n`.
#[derive(Clone, Copy)]
struct Edge {
    to: u32,
    next: u32,
    capacity: u64,
}

/// A vertex on the path being filled, with the flow that can reach it and the part that it has passed on.
#[derive(Clone, Copy)]
struct Step {
    vertex: usize,
    offered: u64,
    taken: u64,
}

pub(super) struct Network {
    first: Vec<u32>,
    edges: Vec<Edge>,
}

impl Network {
    pub fn new(vertices: usize) -> Network {
        Network { first: vec![NONE; vertices], edges: Vec::with_capacity(5 * vertices) }
    }

    #[inline]
    pub fn connect(&mut self, from: usize, to: usize, capacity: u64) {
        let edge = self.edges.len() as u32;
        let forward = Edge { to: to as u32, next: std::mem::replace(&mut self.first[from], edge), capacity };
        let back = Edge { to: from as u32, next: std::mem::replace(&mut self.first[to], edge + 1), capacity: 0 };
        self.edges.extend([forward, back]);
    }

    /// For each vertex, whether it is on the source's side of the minimum cut that lies nearest to the source.
    pub fn cut(mut self, source: usize, sink: usize) -> Vec<bool> {
        let [mut levels, mut scratch] = [(); 2].map(|()| Vec::with_capacity(self.first.len()));
        loop {
            self.measure(source, sink, &mut levels, &mut scratch);
            if levels[sink] == NONE {
                return levels.iter().map(|&level| level != NONE).collect();
            }
            self.saturate(source, sink, &levels, &mut scratch);
        }
    }

    /// The distance of each vertex from the source, over edges that have capacity left and do not leave the sink.
    fn measure(&self, source: usize, sink: usize, levels: &mut Vec<u32>, queue: &mut Vec<u32>) {
        levels.clear();
        levels.resize(self.first.len(), NONE);
        levels[source] = 0;
        queue.clear();
        queue.push(source as u32);
        let mut next = 0;
        while let Some(&vertex) = queue.get(next) {
            next += 1;
            let mut edge = self.first[vertex as usize];
            while let Some(&Edge { to, next, capacity }) = self.edges.get(edge as usize) {
                if capacity > 0 && levels[to as usize] == NONE {
                    levels[to as usize] = levels[vertex as usize] + 1;
                    queue.extend((to as usize != sink).then_some(to));
                }
                edge = next;
            }
        }
    }

    /// Fills every path that climbs one level at a time until it turns to the sink. Taking the longer ones too, and
    /// sharing out one flow among all that branch off a path, keeps a long chain of operations linear.
    fn saturate(&mut self, source: usize, sink: usize, levels: &[u32], untried: &mut Vec<u32>) {
        untried.clone_from(&self.first);
        let mut path = Vec::with_capacity(16);
        path.push(Step { vertex: source, offered: u64::MAX, taken: 0 });
        while let Some(&Step { vertex, offered, taken }) = path.last() {
            let open = self.edges.get(untried[vertex] as usize).filter(|_| vertex != sink && taken < offered);
            if let Some(&Edge { to, next, capacity }) = open {
                if capacity > 0 && (to as usize == sink || levels[to as usize] == levels[vertex] + 1) {
                    path.push(Step { vertex: to as usize, offered: capacity.min(offered - taken), taken: 0 });
                } else {
                    untried[vertex] = next;
                }
                continue;
            }
            path.pop();
            let Some(above) = path.last_mut() else { return };
            let (edge, flow) = (untried[above.vertex] as usize, if vertex == sink { offered } else { taken });
            self.edges[edge].capacity -= flow;
            self.edges[edge ^ 1].capacity += flow;
            above.taken += flow;
            if flow < offered {
                untried[above.vertex] = self.edges[edge].next;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_the_narrowest_place_even_where_flow_must_be_sent_back() {
        let mut network = Network::new(7);
        for (from, to, capacity) in
            [(0, 1, 5), (0, 2, 5), (1, 3, 1), (1, 4, 1), (2, 3, 9), (3, 5, 2), (4, 5, 9), (5, 6, 9)]
        {
            network.connect(from, to, capacity);
        }
        assert_eq!(network.cut(0, 6), [true, true, true, true, false, false, false]);
    }
}
