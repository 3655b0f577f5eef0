//! Whatever happens to a tree, and wherever runs are killed, replaying the log gives what a fresh run does.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::support::tar;

#[derive(Clone, Debug)]
enum Node {
    File(u8),
    Folder(Tree),
    Zip(Tree),
    Tar(Tree),
}

/// With so few names, each is used again for something of another kind.
type Tree = BTreeMap<&'static str, Node>;

fn tree() -> impl Strategy<Value = Tree> {
    fn of(node: BoxedStrategy<Node>) -> impl Strategy<Value = Tree> {
        prop::collection::btree_map(prop::sample::select(&["a", "b", "c"][..]), node, 0..=3)
    }
    of((0..2_u8)
        .prop_map(Node::File)
        .prop_recursive(3, 12, 3, |node| {
            prop_oneof![
                of(node.clone()).prop_map(Node::Folder),
                of(node.clone()).prop_map(Node::Zip),
                of(node).prop_map(Node::Tar)
            ]
        })
        .boxed())
}

fn files(tree: &Tree) -> Vec<(String, Vec<u8>)> {
    let packed = |tree, pack: fn(&[(&str, &[u8])]) -> _| {
        pack(&Vec::from_iter(files(tree).iter().map(|(name, content)| (name.as_str(), content.as_slice()))))
    };
    let of_node = |(name, node): (&&str, _)| match node {
        &Node::File(byte) => vec![(name.to_string(), vec![b'0' + byte])],
        Node::Folder(inner) => {
            files(inner).into_iter().map(|(path, content)| (format!("{name}/{path}"), content)).collect()
        }
        Node::Zip(inner) => vec![(name.to_string(), packed(inner, zip))],
        // An empty tar is all zeros, and so would need a confirmation.
        Node::Tar(inner) => {
            vec![(name.to_string(), packed(inner, |members| tar(&[members, &[("anchor", b"")]].concat())))]
        }
    };
    tree.iter().flat_map(of_node).collect()
}

fn replay(lines: &str) -> BTreeMap<String, Value> {
    let mut index = BTreeMap::new();
    for record in json_lines(lines) {
        let id = record["_recordid"].as_str().unwrap().to_owned();
        if record["_deleted"] == true {
            index.remove(&id)
        } else {
            index.insert(id, record["_attachments"].clone())
        };
    }
    index
}

/// Another way to run that comes between two complete runs.
fn detour() -> impl Strategy<Value = (&'static [&'static str], Option<u64>)> {
    const OPTIONS: [&[&str]; 5] =
        [&[], &["--exclude", "b"], &["--include", "a"], &["--delta=additive"], &["--max-archive-depth", "1"]];
    (prop::sample::select(&OPTIONS[..]), prop::option::of(0..80_u64))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, max_shrink_iters: 40, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_log_leads_to_the_state_of_the_tree(steps in prop::collection::vec((tree(), prop::option::of(detour())), 6)) {
        let (folder, output) = (folder_with(""), ["-o", "out.jsonl", "--with-attachments"]);
        for (tree, detour) in steps {
            folder.write("in/anchor", "");
            folder.list("in").iter().filter(|name| *name != "anchor").for_each(|name| _ = folder.remove(&format!("in/{name}")));
            files(&tree).into_iter().for_each(|(path, content)| _ = folder.write(&format!("in/{path}"), content));
            match detour {
                Some((options, Some(milliseconds))) => {
                    let _running = Running::start(&folder, &[options, &output[2..]].concat());
                    std::thread::sleep(Duration::from_millis(milliseconds));
                }
                Some((options, None)) => drop(run(&folder, &[options, &output].concat())),
                None => {
                    run(&folder, &output).status(0);
                    let fresh = folder.millrace(&["run", "p.bpel", "in", "--with-attachments"]);
                    prop_assert_eq!(replay(&folder.read("out.jsonl")), replay(&fresh.stdout));
                    prop_assert_eq!(changes(&folder, &[]), NOTHING);
                }
            }
        }
    }
}
