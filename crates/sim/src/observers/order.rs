//! Happens-before, after the memory model of LLVM's AMDGPU back end (`AMDGPUUsage.rst`, "Memory Model").
//!
//! Each wave has a clock, and knows up to which time the accesses of each other wave of its workgroup come
//! before its own. Barriers and atomics pass that knowledge on. What is known of other workgroups is a node
//! of a graph that only grows, so that passing it on costs the same however many workgroups there are; the
//! graph is searched only when two workgroups touch the same bytes.

use std::collections::BinaryHeap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Stamp;
use crate::group::Group;
use crate::memory::{Address, Scope, Semantics};
use crate::wave::Wave;

/// A workgroup has at most 1024 lanes, in waves of at least 32.
const MAX_WAVES: usize = 32;
/// No clock reaches this time. Later ones mark copies in flight.
pub(crate) const END_OF_TIME: u32 = 1 << 31;
/// How many searches of the graph are kept to be resumed.
const KEPT_SEARCHES: usize = 256;

/// For each wave of a workgroup, the time before which its accesses are known.
pub(crate) type Times = [u32; MAX_WAVES];

/// A set of accesses of other workgroups. Zero is the empty set.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct NodeId(u32);

/// The accesses that come before some point.
#[derive(Clone, PartialEq)]
pub(crate) struct Knowledge {
    /// Those of this workgroup that were issued before it.
    pub issued: Times,
    /// Those that were also released, by a barrier, a fence or an ordering.
    pub released: Times,
    /// Those that, if they are LDS accesses, were also complete.
    pub completed: Times,
    /// Those of other workgroups that were issued before it.
    pub remote_issued: NodeId,
    /// Those that were also released at device scope.
    pub remote_released: NodeId,
    /// Those that were also acquired at device scope.
    pub remote_acquired: NodeId,
}

impl Default for Knowledge {
    fn default() -> Self {
        Self {
            issued: [1; MAX_WAVES],
            released: [1; MAX_WAVES],
            completed: [1; MAX_WAVES],
            remote_issued: NodeId::default(),
            remote_released: NodeId::default(),
            remote_acquired: NodeId::default(),
        }
    }
}

#[inline(always)]
fn raise(times: &mut Times, other: &Times) {
    for (time, other) in times.iter_mut().zip(other) {
        *time = (*time).max(*other);
    }
}

vectorised! {
    fn join(own: &mut Knowledge, other: &Knowledge, graph: &mut LaunchOrder) {
        raise(&mut own.issued, &other.issued);
        raise(&mut own.released, &other.released);
        raise(&mut own.completed, &other.completed);
        own.remote_issued = graph.join(own.remote_issued, other.remote_issued);
        own.remote_released = graph.join(own.remote_released, other.remote_released);
        own.remote_acquired = graph.join(own.remote_acquired, other.remote_acquired);
    }
}

/// One wave's clock and knowledge.
pub(crate) struct Order {
    pub time: u32,
    pub known: Knowledge,
    /// How many barriers it has signalled.
    pub signalled: u32,
    /// How many grid-wide barriers it has reached.
    pub grid_barriers: u64,
    /// The time of its last release at the scope of the workgroup or wider.
    released_at: u32,
    /// What it last released at device scope.
    device_release: NodeId,
}

impl Order {
    pub fn new(wave: u8) -> Self {
        let mut known = Knowledge::default();
        for times in [&mut known.issued, &mut known.released, &mut known.completed] {
            times[usize::from(wave)] = END_OF_TIME;
        }
        Self {
            time: 1,
            known,
            signalled: 0,
            grid_barriers: 0,
            released_at: 1,
            device_release: NodeId::default(),
        }
    }

    /// Puts all accesses so far before those to come.
    pub fn tick(&mut self) {
        self.time = (self.time + 1).min(END_OF_TIME - 1);
    }
}

/// What `wave` passes on if it signals now.
fn outgoing(wave: &mut Wave) -> Knowledge {
    let order = &mut wave.order;
    order.tick();
    let own = usize::from(wave.index);
    let mut known = order.known.clone();
    known.issued[own] = order.time;
    known.released[own] = order.released_at;
    known.completed[own] = wave.counters.oldest_lds_time().unwrap_or(order.time);
    known
}

/// What the barrier and the LDS words of one workgroup carry.
#[derive(Default)]
pub(crate) struct GroupOrder {
    /// For even and odd barriers. No wave is ever two barriers ahead of another.
    barriers: [Knowledge; 2],
    /// What this workgroup's waves left at each address.
    words: FxHashMap<Address, Arc<Knowledge>>,
}

impl GroupOrder {
    pub fn reset(&mut self) {
        self.barriers = Default::default();
        self.words.clear();
    }
}

enum Node {
    /// The accesses of a workgroup before these times.
    Group(u32, Box<[u32]>),
    Join(NodeId, NodeId),
}

/// A search from one node, newest first.
#[derive(Default)]
struct Search {
    open: BinaryHeap<NodeId>,
    visited: FxHashSet<NodeId>,
    found: FxHashMap<u32, Times>,
}

/// What workgroups have passed to each other.
#[derive(Default)]
pub(crate) struct LaunchOrder {
    /// Node `n` is at index `n - 1`.
    nodes: Vec<Node>,
    /// The oldest node of each workgroup that has one.
    oldest: FxHashMap<u32, NodeId>,
    /// What each word of global memory carries: what was issued, and what was released.
    words: FxHashMap<u64, [NodeId; 2]>,
    searches: FxHashMap<NodeId, Search>,
    /// The last join, which neighbouring lanes tend to repeat.
    last_join: [NodeId; 3],
}

impl LaunchOrder {
    fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32)
    }

    #[inline]
    fn join(&mut self, one: NodeId, other: NodeId) -> NodeId {
        let [older, newer] = [one.min(other), one.max(other)];
        if older == newer || older == NodeId::default() {
            return newer;
        }
        if matches!(self.nodes[newer.0 as usize - 1], Node::Join(a, b) if a == older || b == older)
        {
            return newer;
        }
        if self.last_join[..2] != [older, newer] {
            self.last_join = [older, newer, self.add(Node::Join(older, newer))];
        }
        self.last_join[2]
    }

    /// `earlier`, and the accesses of workgroup `group` before `times`.
    fn extend(&mut self, earlier: NodeId, group: u32, times: &[u32]) -> NodeId {
        let own = self.add(Node::Group(group, times.into()));
        self.oldest.entry(group).or_insert(own);
        self.join(earlier, own)
    }

    /// Whether `root` holds the access `stamp` of workgroup `group`.
    pub fn holds(&mut self, root: NodeId, group: u32, stamp: Stamp) -> bool {
        let Some(&oldest) = self.oldest.get(&group).filter(|&&oldest| oldest <= root) else {
            return false;
        };
        if self.searches.len() > KEPT_SEARCHES {
            self.searches.clear();
        }
        let search = self.searches.entry(root).or_insert_with(|| Search {
            open: [root].into(),
            ..Search::default()
        });
        let is_found = |search: &Search| {
            search
                .found
                .get(&group)
                .is_some_and(|times| stamp.time() < times[stamp.wave()])
        };
        while !is_found(search) {
            let Some(&next) = search.open.peek().filter(|&&next| next >= oldest) else {
                return false;
            };
            search.open.pop();
            match &self.nodes[next.0 as usize - 1] {
                Node::Group(group, times) => {
                    let found = search.found.entry(*group).or_default();
                    for (known, time) in found.iter_mut().zip(times) {
                        *known = (*known).max(*time);
                    }
                }
                Node::Join(one, other) => {
                    let unvisited = [*one, *other]
                        .into_iter()
                        .filter(|&part| search.visited.insert(part));
                    search.open.extend(unvisited);
                }
            }
        }
        true
    }
}

impl Group<'_> {
    /// A barrier releases global memory within the workgroup, whose waves share their first cache.
    pub fn signal_barrier(&mut self, wave: &mut Wave) {
        wave.order.signalled += 1;
        self.join_barrier(wave, wave.order.signalled);
    }

    fn join_barrier(&mut self, wave: &mut Wave, number: u32) {
        if self.launch.finds_hazards {
            release_in_group(wave);
            let barrier = &mut self.shared.order.barriers[number as usize % 2];
            join(barrier, &outgoing(wave), &mut self.worker.order);
        }
    }

    pub fn pass_barrier(&mut self, wave: &mut Wave) {
        if self.launch.finds_hazards {
            let barrier = &self.shared.order.barriers[wave.order.signalled as usize % 2];
            join(&mut wave.order.known, barrier, &mut self.worker.order);
        }
    }

    /// A wave that has ended counts as having arrived at the next barrier.
    pub fn end_wave(&mut self, wave: &mut Wave) {
        self.join_barrier(wave, wave.order.signalled + 1);
    }

    /// The release half of a fence or an atomic.
    pub fn release(&mut self, wave: &mut Wave, scope: Scope) {
        if scope == Scope::Wave {
            return;
        }
        release_in_group(wave);
        if scope == Scope::Device && self.passes_signals() {
            let known = outgoing(wave);
            let times = &known.released[..self.launch.waves()];
            let graph = &mut self.worker.order;
            wave.order.device_release =
                graph.extend(known.remote_released, self.shared.number, times);
        }
    }

    /// The acquire half of a fence or an atomic.
    pub fn acquire(&mut self, wave: &mut Wave, scope: Scope) {
        if scope == Scope::Device {
            wave.order.known.remote_acquired = wave.order.known.remote_released;
        }
    }

    /// Whether it is worth noting what atomics carry.
    pub fn passes_signals(&self) -> bool {
        self.launch.finds_hazards && self.launch.code.traits.receives_signals
    }

    /// Leaves what `wave` knows at the addresses that it writes atomically.
    pub fn send(
        &mut self,
        wave: &mut Wave,
        semantics: &Semantics,
        addresses: impl Iterator<Item = Address>,
    ) {
        let known = Arc::new(outgoing(wave));
        let graph = &mut self.worker.order;
        let reaches_device = semantics.scope.is_none_or(|scope| scope == Scope::Device);
        let released = if reaches_device {
            wave.order.device_release
        } else {
            NodeId::default()
        };
        let mut issued = None;
        let mut last: Option<(Arc<Knowledge>, Arc<Knowledge>)> = None;
        for address in addresses {
            let word = self
                .shared
                .order
                .words
                .entry(address)
                .or_insert_with(|| known.clone());
            match &last {
                _ if Arc::ptr_eq(word, &known) => {}
                Some((old, new)) if Arc::ptr_eq(word, old) || Arc::ptr_eq(word, new) => {
                    *word = new.clone()
                }
                _ => {
                    let old = word.clone();
                    join(Arc::make_mut(word), &known, graph);
                    last = Some((old, word.clone()));
                }
            }
            if let Address::Global(address) = address {
                let times = &known.issued[..self.launch.waves()];
                let issued = *issued.get_or_insert_with(|| {
                    graph.extend(known.remote_issued, self.shared.number, times)
                });
                let old = graph.words.get(&address).copied().unwrap_or_default();
                let new = [graph.join(old[0], issued), graph.join(old[1], released)];
                graph.words.insert(address, new);
            }
        }
    }

    /// Gives `wave` what was left at the addresses that it reads atomically.
    pub fn receive(
        &mut self,
        wave: &mut Wave,
        semantics: &Semantics,
        addresses: impl Iterator<Item = Address>,
    ) {
        let known = &mut wave.order.known;
        let graph = &mut self.worker.order;
        let reaches_device = semantics.scope.is_none_or(|scope| scope == Scope::Device);
        let mut last_word: Option<&Arc<Knowledge>> = None;
        let mut last_nodes = [NodeId::default(); 2];
        for address in addresses {
            if let Some(word) = self.shared.order.words.get(&address)
                && last_word.is_none_or(|last| !Arc::ptr_eq(last, word))
            {
                join(known, word, graph);
                last_word = Some(word);
            }
            if let Address::Global(address) = address
                && let Some(&nodes) = graph.words.get(&address)
                && nodes != last_nodes
            {
                last_nodes = nodes;
                known.remote_issued = graph.join(known.remote_issued, nodes[0]);
                if reaches_device {
                    known.remote_released = graph.join(known.remote_released, nodes[1]);
                }
            }
        }
    }
}

fn release_in_group(wave: &mut Wave) {
    wave.order.tick();
    wave.order.released_at = wave.order.time;
}
