//! Files and programs.

use super::*;

#[test]
fn a_file_is_written_and_read_back_below_the_directory() {
    let folder = tempfile::tempdir().unwrap();
    let configuration = json!({"pathAttribute": "p", "contentAttachment": "c", "directory": folder.path()});
    let writer = configure("FileWriter", &configuration).unwrap();
    for content in ["b2xk", "AP8="] {
        writer
            .process_json(&json!({"p": "new/é x.bin", "_attachments": {"c": content}}).to_string())
            .unwrap();
    }
    writer.finish().unwrap();
    assert_eq!(folder.path().join("new").read_dir().unwrap().count(), 1);
    let read = configure("FileReader", &configuration)
        .unwrap()
        .process(testing::record(r#"{"p":"new/é x.bin"}"#).unwrap());
    assert_eq!(*read.unwrap()[0].attachment("c").unwrap().bytes().unwrap(), [0, 255]);
    #[cfg(unix)]
    {
        let outside = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(outside.path(), folder.path().join("link")).unwrap();
        fails("FileWriter", configuration.clone(), r#"{"p":"link/x","_attachments":{"c":""}}"#, "leaves");
    }
    for (path, message) in [("../x", "leaves"), ("/x", "leaves"), ("new", "no file"), ("absent", "absent: ")]
    {
        fails("FileReader", configuration.clone(), &json!({"p": path}).to_string(), message);
    }
    fails("FileWriter", configuration.clone(), r#"{"p":"a.zip!/../../x","_attachments":{"c":""}}"#, "leaves");
    fails("FileWriter", configuration, r#"{"p":"x"}"#, "no attachment `c`");
}

#[cfg(unix)]
fn shell(script: &str, more: Value) -> Value {
    let mut configuration = json!({"command": "sh", "parameters": ["-c", script, "name"]});
    configuration.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    configuration
}

#[cfg(unix)]
#[test]
fn a_program_streams_more_than_a_pipe_holds() {
    let streams = json!({"inputAttachment": "in", "outputAttachment": "out", "errorAttachment": "err", "directory": "/"});
    let record = on_attachment("Exec", &shell("tr a b; pwd >&2", streams), &[b'a'; 1 << 20]).unwrap();
    assert!(*record.attachment("out").unwrap().bytes().unwrap() == [b'b'; 1 << 20]);
    assert_eq!(*record.attachment("err").unwrap().bytes().unwrap(), *b"/\n");
}

#[cfg(unix)]
#[test]
fn a_failed_program_fails_its_record_unless_its_status_is_asked_for() {
    fails(
        "Exec",
        shell("echo no luck >&2; exit 3", json!({})),
        r#"{"_parameters":{"failOnError":false,"exitCodeAttribute":"s"}}"#,
        "(exit status: 3): no luck",
    );
    gives("Exec", shell("exit 3", json!({"exitCodeAttribute": "s"})), "{}", r#"{"s":3}"#);
    fails("Exec", json!({"command": "no-such-program"}), "{}", "cannot be started");
}

#[cfg(unix)]
#[test]
fn a_record_gives_arguments_and_never_options_or_commands() {
    let count = shell("exit $#", json!({"parametersAttribute": "a", "exitCodeAttribute": "s"}));
    gives("Exec", count.clone(), r#"{"a":["x y; z",2]}"#, r#"{"a":["x y; z",2],"s":2}"#);
    fails("Exec", count.clone(), r#"{"a":"-rf","_parameters":{"allowOptions":true}}"#, "option");
    let mut after_dashes = count;
    after_dashes["parameters"][2] = "--".into();
    gives("Exec", after_dashes, r#"{"a":"-rf"}"#, r#"{"a":"-rf","s":1}"#);
}
