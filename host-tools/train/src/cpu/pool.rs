//! The thread pool of one training run.
//!
//! A step at batch 64 has pieces of a few microseconds, less than it takes to wake a thread, so helpers spin between
//! them. That must cost little on a busy machine: a waiting helper keeps offering its core to others and soon sleeps,
//! and the caller never waits for a helper to arrive, but takes its tasks.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Each thread must get about this many cycles of work to pay for moving data between caches.
const CYCLES_PER_THREAD: usize = 12_000;
/// How long a helper looks for work before it sleeps.
const AWAKE: Duration = Duration::from_micros(500);
/// How long the caller spins for a helper's last task before it supposes that the helper has lost its core.
const LAST_TASK: Duration = Duration::from_micros(200);

thread_local! {
    static POOL: RefCell<ThreadPool> = RefCell::new(ThreadPool::new(1));
}

/// Runs `body`, in which this thread's kernels may use up to `threads` threads.
pub(crate) fn with_threads<R>(threads: usize, body: impl FnOnce() -> R) -> R {
    let outer = POOL.replace(ThreadPool::new(threads));
    let result = body();
    POOL.set(outer);
    result
}

/// How many threads are worth using for about this many cycles of work.
pub(crate) fn threads_for(cycles: usize) -> usize {
    POOL.with_borrow(|pool| (cycles / CYCLES_PER_THREAD).clamp(1, pool.size))
}

/// Runs `work` on each task. Each thread begins with its own stretch of the tasks, the same from call to call, so that
/// data tends to stay in one core's cache.
pub(crate) fn for_each<T: Send>(threads: usize, tasks: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
    if threads == 1 {
        return tasks.for_each(work);
    }
    let tasks: Vec<_> = tasks.map(|task| Apart(Mutex::new(Some(task)))).collect();
    let start = |stretch: usize| (stretch * tasks.len()).div_ceil(threads);
    let cursors: Vec<_> = (0..threads).map(|stretch| Apart(AtomicUsize::new(start(stretch)))).collect();
    let take_part = |own: usize| {
        for stretch in (own..own + threads).map(|stretch| stretch % threads) {
            while let Some(task) = tasks[..start(stretch + 1)].get(cursors[stretch].0.fetch_add(1, Relaxed)) {
                let task = task.0.lock().ok().and_then(|mut task| task.take());
                work(task.expect("a cursor gives each task out once"));
            }
        }
    };
    POOL.with_borrow_mut(|pool| pool.run(threads, &take_part));
}

/// Keeps a value off its neighbours' cache lines.
#[derive(Default)]
#[repr(align(64))]
struct Apart<T>(T);

/// Does tasks until none is left, starting from the stretch with the given number.
type Work<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Default)]
struct Shared {
    /// The caller's `Work` while it may be joined, and null otherwise.
    work: AtomicPtr<Work<'static>>,
    /// Helpers that may be holding `work`.
    inside: AtomicUsize,
    failed: AtomicBool,
    dismissed: AtomicBool,
}

struct Helper {
    called: Arc<Apart<AtomicBool>>,
    thread: JoinHandle<()>,
}

struct ThreadPool {
    size: usize,
    shared: Arc<Shared>,
    /// Started when first needed.
    helpers: Vec<Helper>,
}

impl ThreadPool {
    fn new(size: usize) -> Self {
        Self { size: size.max(1), shared: Arc::default(), helpers: Vec::new() }
    }

    fn run(&mut self, threads: usize, work: Work) {
        while self.helpers.len() + 1 < threads {
            let called = Arc::<Apart<AtomicBool>>::default();
            let (shared, flag, number) = (self.shared.clone(), called.clone(), self.helpers.len() + 1);
            // Where the system refuses a thread, the others take its tasks.
            let Ok(thread) = thread::Builder::new().spawn(move || help(&shared, &flag.0, number)) else { break };
            self.helpers.push(Helper { called, thread });
        }
        let offer = Offer(&self.shared);
        self.shared.work.store((&raw const work).cast_mut().cast(), SeqCst);
        for helper in self.helpers.iter().take(threads - 1) {
            helper.called.0.store(true, SeqCst);
            helper.thread.thread().unpark();
        }
        work(0);
        drop(offer);
        assert!(!self.shared.failed.load(SeqCst), "a helper thread panicked");
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        // A dismissed helper holds nothing of ours, so there is no need to wait until it next gets a core.
        self.shared.dismissed.store(true, SeqCst);
        self.helpers.iter().for_each(|helper| helper.thread.thread().unpark());
    }
}

/// Withdraws the work and waits for the helpers inside it, also when the caller unwinds.
struct Offer<'a>(&'a Shared);

impl Drop for Offer<'_> {
    fn drop(&mut self) {
        self.0.work.store(std::ptr::null_mut(), SeqCst);
        let since = Instant::now();
        while self.0.inside.load(SeqCst) > 0 {
            if since.elapsed() < LAST_TASK { std::hint::spin_loop() } else { thread::yield_now() }
        }
    }
}

fn help(shared: &Shared, called: &AtomicBool, number: usize) {
    let mut idle_since = Instant::now();
    loop {
        if called.load(Relaxed) {
            called.store(false, SeqCst);
            shared.inside.fetch_add(1, SeqCst);
            // SAFETY: the caller clears the pointer and then waits for `inside` to be zero. All four accesses are
            // sequentially consistent, so either this load sees null or the caller sees this helper inside.
            if let Some(work) = unsafe { shared.work.load(SeqCst).as_ref() }
                && catch_unwind(AssertUnwindSafe(|| work(number))).is_err()
            {
                shared.failed.store(true, SeqCst);
            }
            shared.inside.fetch_sub(1, SeqCst);
            idle_since = Instant::now();
        } else if idle_since.elapsed() < AWAKE {
            thread::yield_now();
        } else if shared.dismissed.load(SeqCst) {
            return;
        } else {
            thread::park();
        }
    }
}
