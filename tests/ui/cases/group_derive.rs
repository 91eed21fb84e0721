use tool_core::prelude::*;

#[derive(Group)]
#[group(egress = OwnSites)] //~ did you mean `OwnSite`?
#[group(name = "the shop")] //~ a policy cannot use the name
#[data_class(group)] //~ only a tool can take its group's class
struct Shop(u8); //~ a group is only a name

fn main() {}
