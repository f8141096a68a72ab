//! Runs a kernel for every invocation of a dispatch.

use std::cell::Cell;
use std::sync::Barrier;
use std::thread;

use anyhow::{Context, ensure};
use stagelink::ir::Space;

use crate::Kernel;

/// Which workgroups run, and what they are given besides buffers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dispatch<'a> {
    /// The id of the first workgroup.
    pub base: [u32; 3],
    /// The number of workgroups.
    pub groups: [u32; 3],
    pub push_constants: &'a [u8],
}

/// The first regions of an invocation. The buffers follow.
pub const OWN_SPACES: [Space; 4] = [Space::Scratch, Space::Shared, Space::PushConstant, Space::ConstantData];

/// A workgroup that has a barrier takes a thread for each invocation.
const MOST_INVOCATIONS: u32 = 1024;

/// Memory that a shader can reach.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Region {
    pub start: *mut u8,
    pub bytes: u32,
}

// SAFETY: only compiled code follows the pointer, and the shader's barriers and atomics order what it does there.
unsafe impl Sync for Region {}

impl Region {
    fn of(memory: &mut [u8]) -> Region {
        Region { start: memory.as_mut_ptr(), bytes: memory.len().try_into().unwrap_or(u32::MAX) }
    }
}

/// All that compiled code is given.
#[repr(C)]
pub struct Invocation<'a> {
    pub regions: *const Region,
    /// Takes the accesses that are out of bounds.
    pub spare: Cell<u64>,
    pub base: [u32; 3],
    pub groups: [u32; 3],
    pub workgroup_index: u32,
    pub local_index: u32,
    barrier: &'a Barrier,
}

pub extern "C" fn wait_for_workgroup(invocation: &Invocation<'_>) {
    invocation.barrier.wait();
}

impl Kernel {
    /// Runs the workgroups one after another. The buffers are those of set 0, from binding 0 on; an array of them takes
    /// as many places as it is long.
    pub fn run(&self, dispatch: Dispatch<'_>, buffers: &mut [Vec<u8>]) -> anyhow::Result<()> {
        let Dispatch { base, groups, push_constants } = dispatch;
        for used in &self.info.descriptors {
            let end = u64::from(used.binding.binding) + u64::from(used.count.unwrap_or(1));
            ensure!(end <= buffers.len() as u64, "the shader needs {end} buffers, and got {}", buffers.len());
        }
        let product = |size: [u32; 3]| size.into_iter().try_fold(1, u32::checked_mul);
        let workgroups = product(groups).context("there are too many workgroups")?;
        let invocations = self.info.workgroup_size.and_then(product).filter(|&count| count <= MOST_INVOCATIONS);
        let invocations =
            invocations.with_context(|| format!("a workgroup has at most {MOST_INVOCATIONS} invocations"))?;
        let threads = if self.has_barrier { invocations } else { 1 };

        let mut own =
            [vec![0; self.statistics.shared_bytes as usize], push_constants.to_vec(), self.constant_data.clone()];
        let common: Vec<Region> = own.iter_mut().chain(buffers).map(|memory| Region::of(memory)).collect();
        let barrier = Barrier::new(threads as usize);
        let work = |first: u32| {
            let mut scratch = vec![0; self.statistics.scratch_bytes as usize];
            let regions = [&[Region::of(&mut scratch)], &common[..]].concat();
            for workgroup_index in 0..workgroups {
                if first == 0 && self.info.zeroes_shared_memory {
                    // SAFETY: that is the shared memory, and every other thread waits at a barrier.
                    unsafe { common[0].start.write_bytes(0, common[0].bytes as usize) };
                }
                barrier.wait();
                for local_index in (first..invocations).step_by(threads as usize) {
                    let (regions, spare, barrier) = (regions.as_ptr(), Cell::new(0), &barrier);
                    // SAFETY: there is a region for each descriptor, and the code checks each access against it.
                    unsafe {
                        (self.code)(&Invocation { regions, spare, base, groups, workgroup_index, local_index, barrier })
                    };
                }
                barrier.wait();
            }
        };
        thread::scope(|scope| (0..threads).for_each(|first| _ = scope.spawn(move || work(first))));
        Ok(())
    }
}
