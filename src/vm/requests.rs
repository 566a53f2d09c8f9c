//! Scheduled calls and tasks: making, queueing and cancelling them.

use foldhash::HashMap;

use super::fiber::Fiber;
use super::owners::{Owners, next_id};
use super::queue::{Queue, Ticket};
use super::routine::Arguments;
use super::{Callable, Vm};
use crate::objects::WorldId;
use crate::syntax::{Place, Symbol, Type};
use crate::value::{self, Charge, Handle, Result, Str, Value, fail, quoted};

/// What to call. It is looked up when the call is made, and so follows redefinition.
#[derive(Clone)]
pub enum Callee {
    Symbol(Symbol),
    Text(Str),
    Hash(i32),
}

pub enum Work {
    Call {
        callee: Callee,
        args: Arguments,
        period: Option<f64>,
        place: Option<Place>,
    },
    /// The fiber is absent while the task is running.
    Task {
        fiber: Option<Box<Fiber>>,
        is_cancelled: bool,
        connection: Option<i32>,
    },
}

pub struct Request {
    pub id: i32,
    pub owner: Handle,
    /// Whose clock times it. That of no world is the VM's.
    pub world: WorldId,
    /// When it is due, or last was.
    pub due: f64,
    /// That of its ticket, while it is queued.
    pub serial: u64,
    pub is_queued: bool,
    pub work: Work,
    _charge: Charge,
}

#[derive(Default)]
pub struct Requests {
    places: Vec<Option<Request>>,
    free: Vec<u32>,
    by_id: HashMap<i32, u32>,
    pub owners: Owners,
    /// For requests that belong to no world.
    pub queue: Queue,
    last_id: i32,
    last_serial: u64,
    stale_tickets: usize,
}

impl Requests {
    #[inline]
    pub fn get(&mut self, place: u32) -> Option<&mut Request> {
        self.places.get_mut(place as usize)?.as_mut()
    }

    #[inline]
    pub fn at(&self, place: u32) -> Option<&Request> {
        self.places.get(place as usize)?.as_ref()
    }

    pub fn place_of(&self, id: i32) -> Option<u32> {
        self.by_id.get(&id).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Request> {
        self.places.iter().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub fn arguments(&self) -> impl Iterator<Item = &Value> {
        self.iter().flat_map(|request| match &request.work {
            Work::Call { args, .. } => &args[..],
            Work::Task { .. } => &[],
        })
    }

    pub fn waiting_fibers(&self) -> impl Iterator<Item = &Fiber> {
        self.iter().filter_map(|request| match &request.work {
            Work::Task { fiber, .. } => fiber.as_deref(),
            Work::Call { .. } => None,
        })
    }

    pub fn waiting_fibers_mut(&mut self) -> impl Iterator<Item = &mut Fiber> {
        self.places.iter_mut().flatten().filter_map(|request| match &mut request.work {
            Work::Task { fiber, .. } => fiber.as_deref_mut(),
            Work::Call { .. } => None,
        })
    }

    #[inline]
    pub fn is_valid(&self, ticket: &Ticket) -> bool {
        self.at(ticket.request)
            .is_some_and(|it| it.is_queued && it.serial == ticket.serial && it.due == ticket.due())
    }

    #[inline]
    pub fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }
}

/// TinScript's hash of a name.
pub fn hash_of(text: &str) -> i32 {
    let step = |hash: i32, byte| hash.wrapping_mul(33).wrapping_add(i32::from(byte));
    if text.is_empty() { 0 } else { text.bytes().fold(5381, step) }
}

/// A delay under a millisecond counts as one.
pub fn delay(ms: f32) -> Result<f64> {
    if ms.is_nan() {
        fail!("a delay cannot be nan");
    }
    Ok(f64::from(ms).max(1.0))
}

impl Vm {
    /// What a script means by a string, a `function` or a hash, and the object to call it on.
    pub(crate) fn callee_in(&self, name: &Value, target: Handle) -> Result<(Callee, Handle)> {
        match name {
            Value::String(text) => Ok((
                self.symbols.find(text).map_or(Callee::Text(text.clone()), Callee::Symbol),
                target,
            )),
            Value::Int(hash) => Ok((Callee::Hash(*hash), target)),
            Value::Function(name, bound) => {
                Ok((Callee::Symbol(*name), if bound.is_null() { target } else { *bound }))
            }
            other => fail!(
                "expected a function, its name or its hash, not {}",
                other.ty().described(&self.symbols)
            ),
        }
    }

    pub(crate) fn look_up(&mut self, callee: &Callee, target: Handle) -> Result<Callable> {
        let name = self.name_of(callee)?;
        self.callee_of(name, target)
    }

    pub(crate) fn name_of(&mut self, callee: &Callee) -> Result<Symbol> {
        match callee {
            Callee::Symbol(name) => Ok(*name),
            Callee::Text(text) => self.intern_charged(text),
            Callee::Hash(hash) => match self.name_with_hash(*hash)? {
                Some(name) => Ok(self.symbols.intern(&name)),
                None => fail!("no function has a name whose hash is {hash}"),
            },
        }
    }

    /// The name of a function or a method that has this hash. Two such names are an error.
    pub(crate) fn name_with_hash(&mut self, hash: i32) -> Result<Option<String>> {
        let epoch = self.methods.epoch;
        if self.extension::<Hashes>().epoch != Some(epoch) {
            let builtins =
                self.library.functions.values().flat_map(|functions| functions.keys().copied());
            let mut names: HashMap<i32, Vec<String>> = HashMap::default();
            for name in self
                .methods
                .names()
                .map(|name| &self.symbols[name.name])
                .chain(builtins.map(|it| -> &str { it }))
            {
                let namesakes = names.entry(hash_of(name)).or_default();
                if namesakes.iter().all(|other| other != name) {
                    namesakes.push(name.to_owned());
                }
            }
            *self.extension() = Hashes { epoch: Some(epoch), names };
        }
        match self.extension::<Hashes>().names.get(&hash).map(Vec::as_slice) {
            Some([one, other, ..]) => {
                fail!("the hash {hash} fits both {} and {}", quoted(one), quoted(other))
            }
            names => Ok(names.and_then(|names| names.first().cloned())),
        }
    }

    /// Requests a call in `ms`, and every `ms` after that if `repeats`. Returns its id.
    pub(crate) fn request_call(
        &mut self,
        target: Handle,
        ms: f32,
        callee: Callee,
        args: &[&Value],
        repeats: bool,
    ) -> Result<i32> {
        let delay = delay(ms)?;
        let copy = |&arg: &&Value| match arg.ty() {
            Type::Void => fail!("cannot pass a void result"),
            _ => value::owned(arg.clone(), &self.heap),
        };
        let args = args.iter().map(copy).collect::<Result<Arguments>>()?;
        let place = self
            .active_fibers()
            .flat_map(Fiber::calls)
            .find(|it| !it.function.role.is_hidden())
            .map(|it| it.function.code.place(it.pc));
        let bytes = args.len() * size_of::<Value>();
        let work = Work::Call { callee, args, period: repeats.then_some(delay), place };
        let (place, id) = self.add_request(target, work, bytes)?;
        let serial = self.requests.next_serial();
        self.enqueue(place, serial, |now, _| now + delay);
        Ok(id)
    }

    /// Returns the request's place and its id.
    pub(super) fn add_request(
        &mut self,
        owner: Handle,
        work: Work,
        extra_bytes: usize,
    ) -> Result<(u32, i32)> {
        let _charge = Charge::new(&self.heap, 2 * size_of::<Request>() + extra_bytes)?;
        let mut world = WorldId::NONE;
        if !owner.is_null() {
            self.store.links_mut(owner)?;
            world = self.store[owner].world;
        }
        let (requests, due) = (&mut self.requests, self.worlds.time_in(world, self.clock.now));
        requests.places.try_reserve(1).map_err(|_| value::Heap::exhausted())?;
        let id = next_id(&mut requests.last_id, |id| requests.by_id.contains_key(&id));
        let place = requests.free.pop().unwrap_or_else(|| {
            requests.places.push(None);
            requests.places.len() as u32 - 1
        });
        requests.places[place as usize] =
            Some(Request { id, owner, world, due, serial: 0, is_queued: false, work, _charge });
        requests.by_id.insert(id, place);
        requests.owners.add(owner, id);
        Ok((place, id))
    }

    /// Queues a request. `due` is given the time on its clock, and when it was last due.
    #[inline]
    pub(super) fn enqueue(&mut self, place: u32, serial: u64, due: impl FnOnce(f64, f64) -> f64) {
        let Some(request) = self.requests.get(place) else { return };
        let ticket = Ticket::new(
            due(self.worlds.time_in(request.world, self.clock.now), request.due),
            serial,
            place,
        );
        (request.due, request.serial, request.is_queued) = (ticket.due(), serial, true);
        match self.worlds.get(request.world) {
            Some(world) => world.queue.push(ticket),
            None => self.requests.queue.push(ticket),
        }
    }

    pub(super) fn remove_request(&mut self, place: u32) -> Option<Request> {
        let requests = &mut self.requests;
        let request = requests.places.get_mut(place as usize)?.take()?;
        requests.free.push(place);
        requests.by_id.remove(&request.id);
        requests.owners.remove(request.owner, request.id);
        requests.stale_tickets += usize::from(request.is_queued);
        if requests.stale_tickets > requests.by_id.len() + 64 {
            requests.stale_tickets = 0;
            let mut queue = std::mem::take(&mut requests.queue);
            let queues = self.worlds.iter_mut().map(|world| &mut world.queue).chain([&mut queue]);
            queues.for_each(|queue| queue.retain(|ticket| requests.is_valid(ticket)));
            requests.queue = queue;
        }
        Some(request)
    }

    /// An unknown id is ignored.
    pub(crate) fn cancel_request(&mut self, id: i32) {
        let Some(place) = self.requests.place_of(id) else { return };
        match self.requests.get(place).map(|request| &mut request.work) {
            Some(Work::Task { fiber: None, is_cancelled, .. }) => *is_cancelled = true,
            _ => {
                if let Some(Work::Task { fiber: Some(fiber), connection, .. }) =
                    self.remove_request(place).map(|it| it.work)
                {
                    connection.into_iter().for_each(|id| self.disconnect_id(id));
                    self.abandon(&fiber);
                }
            }
        }
    }

    pub(crate) fn cancel_requests_of(&mut self, object: Handle) {
        self.requests.owners.ids_of(object).into_iter().for_each(|id| self.cancel_request(id));
    }

    /// Keeps the time that each of an object's requests has left, on another world's clock.
    pub(super) fn move_requests_of(&mut self, object: Handle, to: WorldId) {
        for id in self.requests.owners.ids_of(object) {
            let Some(place) = self.requests.place_of(id) else { continue };
            let serial = self.requests.next_serial();
            let Some(request) = self.requests.get(place) else { continue };
            let [old, new] =
                [request.world, to].map(|world| self.worlds.time_in(world, self.clock.now));
            (request.world, request.due) = (to, request.due + new - old);
            if request.is_queued {
                self.enqueue(place, serial, |_, due| due);
            }
        }
    }
}

#[derive(Default)]
struct Hashes {
    epoch: Option<u64>,
    names: HashMap<i32, Vec<String>>,
}
