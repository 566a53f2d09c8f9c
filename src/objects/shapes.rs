//! What objects have in common: their chain of namespaces, and their list of members.

use std::ops::Index;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::syntax::{Marks, Symbol, SymbolMap, Type};
use crate::value::{Charge, EditMode, Heap, Result};

/// Objects of one shape have the same chain and the same members in the same places, so whatever
/// is looked up for one of them holds for all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ShapeId(pub u32);

impl ShapeId {
    pub const DEAD: ShapeId = ShapeId(0);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ChainId(pub u32);

/// The namespaces of the objects made from one class under one namespace's name.
#[derive(Clone, Default)]
pub struct Chain {
    /// The namespace that has the objects' name, if any.
    pub named: Option<Symbol>,
    pub class: Symbol,
    /// Nearest first.
    pub order: Rc<[Symbol]>,
    /// The most derived native class among them.
    pub native: Symbol,
}

/// Where a member's value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// At this position among the object's values.
    Stored(u32),
    /// The same, but void until it is first read.
    Lazy(u32),
    /// The same, for a function that does nothing when empty.
    Callback(u32),
    Computed,
    Ripple,
    /// In native data, behind the accessor with this number.
    Native(u32),
}

impl Storage {
    pub fn position(self) -> Option<usize> {
        match self {
            Storage::Stored(at) | Storage::Lazy(at) | Storage::Callback(at) => Some(at as usize),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub ty: Type,
    pub storage: Storage,
    pub mode: EditMode,
    /// The class that declares it. None does for a member added to one object.
    pub class: Option<Symbol>,
}

impl Member {
    /// All that it refers to under this name.
    fn names(self, name: Symbol) -> impl Iterator<Item = Symbol> {
        [Some(name), self.class, self.ty.struct_name()].into_iter().flatten()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Shape {
    pub chain: ChainId,
    /// How many values such an object holds.
    pub value_count: u32,
    /// Whether writes must fire `Changed`.
    pub is_watched: bool,
    /// The members are the first `len` of a list, which longer shapes share.
    list: u32,
    len: u32,
}

#[derive(PartialEq, Eq, Hash)]
enum Transition {
    Add(Symbol, Member),
    Watch,
    Unwatch,
}

/// The members of the shapes that extend one another.
#[derive(Default)]
struct List {
    members: SymbolMap<Member>,
    /// What was charged for those that it started with.
    bytes: usize,
}

const SHAPE_BYTES: usize = size_of::<Shape>() + 4 * size_of::<Member>();

pub struct Shapes {
    shapes: Vec<Shape>,
    lists: Vec<List>,
    free_shapes: Vec<ShapeId>,
    free_lists: Vec<u32>,
    transitions: HashMap<(ShapeId, Transition), ShapeId>,
    /// With the shape that has no members, and the most values that an object has come to hold.
    chains: Vec<(Chain, ShapeId, u32)>,
    chain_ids: HashMap<(Option<Symbol>, Symbol), ChainId>,
    charge: Charge,
}

impl Shapes {
    pub fn new(heap: &Heap) -> Shapes {
        Shapes {
            shapes: vec![Shape::default()],
            lists: vec![List::default()],
            free_shapes: Vec::new(),
            free_lists: Vec::new(),
            transitions: HashMap::default(),
            chains: Vec::new(),
            chain_ids: HashMap::default(),
            charge: Charge::empty(heap),
        }
    }

    pub fn find_chain(&self, named: Option<Symbol>, class: Symbol) -> Option<ChainId> {
        self.chain_ids.get(&(named, class)).copied()
    }

    pub fn add_chain(&mut self, chain: Chain) -> Result<ChainId> {
        self.charge.add(size_of::<Chain>() * 4 + size_of_val(&*chain.order))?;
        let id = ChainId(self.chains.len() as u32);
        let empty = self.add_shape(Shape { chain: id, ..Shape::default() })?;
        self.chain_ids.insert((chain.named, chain.class), id);
        self.chains.push((chain, empty, 0));
        Ok(id)
    }

    pub fn chains(&self) -> impl Iterator<Item = (ChainId, &Chain)> {
        (0..).map(ChainId).zip(self.chains.iter().map(|(chain, ..)| chain))
    }

    /// Whether any object, alive or not, has been made with this namespace in its chain.
    pub fn has_had_objects(&self, namespace: Symbol) -> bool {
        self.chains().any(|(_, chain)| chain.order.contains(&namespace))
    }

    pub fn replace_chain(&mut self, id: ChainId, chain: Chain) {
        self.chains[id.0 as usize].0 = chain;
    }

    #[inline]
    pub fn chain_of(&self, shape: ShapeId) -> &Chain {
        &self[self[shape].chain]
    }

    pub fn empty_shape(&self, chain: ChainId) -> ShapeId {
        self.chains[chain.0 as usize].1
    }

    /// How many values to make room for in a new object, going by the earlier ones of its chain.
    #[inline]
    pub fn usual_value_count(&self, shape: ShapeId) -> usize {
        let shape = self[shape];
        self.chains[shape.chain.0 as usize].2.max(shape.value_count) as usize
    }

    #[inline]
    pub fn member(&self, shape: ShapeId, name: Symbol) -> Option<Member> {
        let shape = &self[shape];
        let (position, _, member) = self.lists[shape.list as usize].members.get_full(&name)?;
        (position < shape.len as usize).then_some(*member)
    }

    /// In the order in which they were added.
    pub fn members(&self, shape: ShapeId) -> impl Iterator<Item = (Symbol, Member)> {
        let list =
            self.lists[self[shape].list as usize].members.iter().take(self[shape].len as usize);
        list.map(|(name, member)| (*name, *member))
    }

    /// The member that a declaration adds to one object of this shape.
    pub fn added_member(&self, shape: ShapeId, ty: Type) -> Member {
        let storage = Storage::Stored(self[shape].value_count);
        Member { ty, storage, mode: EditMode::Open, class: None }
    }

    /// The shape with one more member, whose name must be new and whose position comes next.
    pub fn with_member(&mut self, from: ShapeId, name: Symbol, member: Member) -> Result<ShapeId> {
        let key = (from, Transition::Add(name, member));
        if let Some(&known) = self.transitions.get(&key) {
            return Ok(known);
        }
        let mut shape = self[from];
        if shape.len == 0 || self.lists[shape.list as usize].members.len() != shape.len as usize {
            let bytes = shape.len as usize * 2 * size_of::<Member>();
            self.charge.add(bytes)?;
            let list = List { members: self.members(from).collect(), bytes };
            shape.list = fill_or_push(&mut self.lists, self.free_lists.pop(), list);
        }
        shape.len += 1;
        shape.value_count += u32::from(member.storage.position().is_some());
        let id = self.add_shape(shape)?;
        self.lists[shape.list as usize].members.insert(name, member);
        self.transitions.insert(key, id);
        // Unrelated objects share the chain of a plain class, so one of them says little.
        let (chain, _, usual) = &mut self.chains[shape.chain.0 as usize];
        let most = if chain.order.len() > 1 { 64 } else { 3 };
        *usual = shape.value_count.min(most).max(*usual);
        Ok(id)
    }

    /// The same shape, for an object that does or does not have listeners to `Changed`.
    pub fn with_watch(&mut self, from: ShapeId, is_watched: bool) -> Result<ShapeId> {
        let way = |is_watched| if is_watched { Transition::Watch } else { Transition::Unwatch };
        if self[from].is_watched == is_watched {
            return Ok(from);
        }
        if let Some(&known) = self.transitions.get(&(from, way(is_watched))) {
            return Ok(known);
        }
        let twin = self.add_shape(Shape { is_watched, ..self[from] })?;
        self.transitions.insert((from, way(is_watched)), twin);
        self.transitions.insert((twin, way(!is_watched)), from);
        Ok(twin)
    }

    fn add_shape(&mut self, shape: Shape) -> Result<ShapeId> {
        self.charge.add(SHAPE_BYTES)?;
        Ok(ShapeId(fill_or_push(&mut self.shapes, self.free_shapes.pop().map(|it| it.0), shape)))
    }

    /// Marks the names in every chain, and in the shapes that are in use.
    pub fn mark_names(&self, in_use: impl Iterator<Item = ShapeId>, marks: &mut Marks) {
        for (_, chain) in self.chains() {
            marks.extend(chain.order.iter().copied().chain(chain.named).chain([chain.class]));
        }
        let mut lengths = vec![0; self.lists.len()];
        for Shape { list, len, .. } in in_use.map(|shape| self[shape]) {
            lengths[list as usize] = lengths[list as usize].max(len as usize);
        }
        for (list, length) in self.lists.iter().zip(lengths) {
            list.members.iter().take(length).for_each(|(&name, it)| marks.extend(it.names(name)));
        }
    }

    /// Frees the shapes that have a name which is not marked, and returns them.
    pub fn sweep(&mut self, marks: &Marks) -> HashSet<ShapeId> {
        for List { members, .. } in &mut self.lists {
            let is_kept =
                |(name, member): &(&Symbol, &Member)| member.names(**name).all(|it| marks.has(it));
            members.truncate(members.iter().take_while(is_kept).count());
        }
        let (mut freed, mut is_used) = (HashSet::default(), vec![false; self.lists.len()]);
        for (id, shape) in (0..).map(ShapeId).zip(&mut self.shapes) {
            if shape.len as usize > self.lists[shape.list as usize].members.len() {
                *shape = Shape::default();
                freed.insert(id);
                self.free_shapes.push(id);
            }
            is_used[shape.list as usize] = true;
        }
        self.transitions.retain(|_, to| !freed.contains(to));
        self.charge.subtract(freed.len() * SHAPE_BYTES);
        self.free_lists =
            (0..).zip(is_used).filter(|(_, is_used)| !is_used).map(|it| it.0).collect();
        for &list in &self.free_lists {
            self.charge.subtract(std::mem::take(&mut self.lists[list as usize]).bytes);
        }
        freed
    }
}

impl Index<ShapeId> for Shapes {
    type Output = Shape;

    #[inline]
    fn index(&self, shape: ShapeId) -> &Shape {
        &self.shapes[shape.0 as usize]
    }
}

impl Index<ChainId> for Shapes {
    type Output = Chain;

    #[inline]
    fn index(&self, chain: ChainId) -> &Chain {
        &self.chains[chain.0 as usize].0
    }
}

/// Puts an item at a free position, or else at the end, and returns where.
fn fill_or_push<T>(items: &mut Vec<T>, free: Option<u32>, item: T) -> u32 {
    match free {
        Some(position) => items[position as usize] = item,
        None => items.push(item),
    }
    free.unwrap_or(items.len() as u32 - 1)
}
