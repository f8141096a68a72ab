//! Sets of numbers that only ever merge.

/// Each set is named by one of its members, its representative.
pub(crate) struct UnionFind {
    parents: Vec<usize>,
}

impl UnionFind {
    /// A set of its own for each number below `count`.
    pub fn new(count: usize) -> UnionFind {
        UnionFind { parents: (0..count).collect() }
    }

    /// The representative of the set that holds `member`.
    pub fn find(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    /// Merges the sets of two members. The lower of their representatives stays one, and is returned.
    pub fn union(&mut self, left: usize, right: usize) -> usize {
        let (left, right) = (self.find(left), self.find(right));
        self.parents[left.max(right)] = left.min(right);
        left.min(right)
    }
}
