mod arm;
mod corpus;
mod experiment;
mod journal;
mod judge;
mod process;
mod schedule;
