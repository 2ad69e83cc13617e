//! Which of the project's files import which.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;

use super::facts::{FileFacts, Import, ImportTime};
use super::resolver::Resolver;
use crate::audit::AuditSource;
use crate::audit::record::Records;
use crate::domain::path;
use crate::languages::{FileRole, Stack, is_package_file};

/// A module that imports this many of the project's others has a coupling of 1.
const MAX_IMPORTS: f64 = 25.0;

pub struct Graph<'a> {
    pub modules: BTreeMap<&'a str, Module<'a>>,
}

pub struct Module<'a> {
    pub role: FileRole,
    pub facts: &'a FileFacts,
    /// Each import, with the file of the repository that it means.
    pub imports: Vec<(&'a Import, Option<String>)>,
}

impl<'a> Module<'a> {
    pub fn new(resolver: &Resolver<'_>, path: &str, role: FileRole, facts: &'a FileFacts) -> Self {
        let imports = facts.imports.iter().map(|import| (import, resolver.resolve(path, import)));
        Self { role, facts, imports: imports.filter(|(_, target)| target.as_deref() != Some(path)).collect() }
    }

    /// What it needs of the project when it runs.
    pub fn targets(&self) -> BTreeSet<&str> {
        let run = self.imports.iter().filter(|(import, _)| import.time != ImportTime::Never);
        run.filter_map(|(_, target)| target.as_deref()).collect()
    }

    /// A file that only gathers other files' names is meant to import many.
    pub fn fan_out(&self) -> usize {
        let targets = self.targets().len();
        if (self.facts.logic() as usize) < 3 * targets { 0 } else { targets }
    }

    pub fn coupling(&self) -> f64 {
        (self.fan_out() as f64 / MAX_IMPORTS).min(1.0)
    }
}

/// Files that import each other as they load.
pub struct ImportCycle<'g> {
    pub members: Vec<&'g str>,
    /// The shortest way round from one member, which is not repeated at the end.
    pub tour: Vec<&'g str>,
    pub line: u32,
}

impl<'a> Graph<'a> {
    pub fn of(source: &AuditSource, records: &'a Records) -> Self {
        let resolver = Resolver::new(source);
        let module = |(path, record): (&'a String, &'a crate::audit::record::FileRecord)| {
            Some((path.as_str(), Module::new(&resolver, path, record.role, record.facts.as_ref()?)))
        };
        Self { modules: records.par_iter().filter_map(module).collect() }
    }

    pub fn products(&self) -> impl Iterator<Item = (&'a str, &Module<'a>)> {
        self.modules.iter().map(|(path, module)| (*path, module)).filter(|it| it.1.role == FileRole::Product)
    }

    /// The files that the product imports.
    pub fn imported(&self) -> BTreeSet<&str> {
        self.products().flat_map(|(_, module)| module.targets()).collect()
    }

    /// For each file, those that import it, tests too.
    pub fn importers(&self) -> BTreeMap<String, Vec<String>> {
        let mut importers = BTreeMap::<_, Vec<_>>::new();
        for (path, module) in &self.modules {
            module
                .targets()
                .into_iter()
                .for_each(|it| importers.entry(it.to_owned()).or_default().push((*path).to_owned()));
        }
        importers
    }

    /// A compiler either allows cycles freely or refuses them.
    pub fn cycles(&self) -> Vec<ImportCycle<'_>> {
        let mut graph = DiGraph::<&str, u32>::new();
        let nodes: HashMap<&str, NodeIndex> =
            self.products().map(|(path, _)| (path, graph.add_node(path))).collect();
        for (path, module) in self.products().filter(|(path, _)| is_interpreted(path)) {
            // A module's own packages have always begun to load before it.
            let is_own_package =
                |it: &&str| is_package_file(it) && path.starts_with(path::prefix_and_name(it).0);
            for (import, target) in module.imports.iter().filter(|it| it.0.time == ImportTime::Load) {
                if let Some(target) =
                    target.as_deref().filter(|it| !is_own_package(it)).and_then(|it| nodes.get(it))
                {
                    graph.add_edge(nodes[path], *target, import.line);
                }
            }
        }
        let components = petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|members| members.len() > 1);
        let cycle = |mut members: Vec<_>| {
            members.sort_unstable();
            let tours = members.iter().take(50).filter_map(|start| tour(&graph, *start, &members));
            let tour = tours.min_by_key(Vec::len)?;
            let paths = |nodes: &[NodeIndex]| nodes.iter().map(|node| graph[*node]).collect();
            let line = graph[graph.find_edge(tour[0], *tour.get(1)?)?];
            Some(ImportCycle { line, tour: paths(&tour), members: paths(&members) })
        };
        components.filter_map(cycle).collect()
    }
}

pub fn is_interpreted(path: &str) -> bool {
    Stack::of(path).is_some_and(|stack| !stack.tools().is_compiled)
}

fn tour(graph: &DiGraph<&str, u32>, start: NodeIndex, members: &[NodeIndex]) -> Option<Vec<NodeIndex>> {
    let (mut came_from, mut queue) = (HashMap::new(), std::collections::VecDeque::from([start]));
    while let Some(here) = queue.pop_front() {
        for next in graph.neighbors(here).filter(|next| members.binary_search(next).is_ok()) {
            if next == start {
                let mut tour: Vec<_> =
                    std::iter::successors(Some(here), |at| came_from.get(at).copied()).collect();
                tour.reverse();
                return Some(tour);
            }
            came_from.entry(next).or_insert_with(|| {
                queue.push_back(next);
                here
            });
        }
    }
    None
}
