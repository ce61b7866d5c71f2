//! What one network is trained on: the rows themselves, or a teacher's answers.

use std::sync::Arc;

use emberling_data::settings::{Distillation, NetworkSettings, TrainingSettings};
use emberling_data::{Prepared, Rows, Source, Train, Validation};
use emberling_model::Graph;
use emberling_train::Job;

use crate::Result;
use crate::distil::{Lesson, Student};

/// A feature plan, and what to train a network on that reads it.
pub struct Setup {
    /// The plan, the rows and the settings.
    pub prepared: Prepared,
    pub(crate) student: Option<Student>,
    /// What one more in each input's code stands for.
    input_scales: Vec<f32>,
}

impl Setup {
    /// Fits the plan, and trains the teacher if the recipe has one.
    pub(crate) fn new(source: &Source, train: Train<Rows>, validation: Validation<Rows>, seed: u64) -> Result<Self> {
        let recipe = &source.recipe;
        if !recipe.has_teacher() {
            return Self::with(source.prepare(train, validation)?, None);
        }
        let lesson = Lesson::new(source, &recipe.inputs, recipe.distillation.as_ref(), (train, validation), seed)?;
        let settings = lesson.settings.clone();
        Self::for_student(source, &Arc::new(lesson), settings)
    }

    pub(crate) fn for_student(source: &Source, lesson: &Arc<Lesson>, settings: Distillation) -> Result<Self> {
        let (student, prepared) = Student::new(source, lesson, settings)?;
        Self::with(prepared, Some(student))
    }

    fn with(prepared: Prepared, student: Option<Student>) -> Result<Self> {
        let input_scales = prepared.plan.plan()?.quantizations().map(|code| code.scale).collect();
        Ok(Self { prepared, student, input_scales })
    }

    pub(crate) fn job<'a>(
        &'a self,
        network: &'a NetworkSettings,
        training: &'a TrainingSettings,
        seed: u64,
    ) -> Job<'a> {
        let job = match &self.student {
            Some(student) => student.job(network, training, seed),
            None => Job::new(&self.prepared.train, &self.prepared.validation, network, training, seed),
        };
        Job { input_scales: &self.input_scales, ..job }
    }

    /// What a job with this `training` gave, as the network that reads the plan's inputs.
    pub(crate) fn network(&self, training: &TrainingSettings, trained: Graph) -> Graph {
        match &self.student {
            Some(student) => student.on_shares(training, &trained),
            None => trained,
        }
    }
}
