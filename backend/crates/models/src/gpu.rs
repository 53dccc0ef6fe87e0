//! Tells a machine with no GPU from one whose GPU could not be used, and says what to do about that.

use std::{
    env, fs,
    path::Path,
    process::{Command, Stdio},
};

const NVIDIA: &str = "0x10de";
/// The class of display and 3D controllers. NVIDIA also makes audio and USB controllers.
const DISPLAY_CLASS: &str = "0x03";
/// The first that takes what CUDA 12.9 compiles while it runs.
const OLDEST_DRIVER: u32 = 575;

/// Why CUDA did not start on a machine with a GPU, and the cure. Visitors see it, so it names no folder.
pub(crate) fn advice(error: &str) -> Option<String> {
    let has_driver = driver_lists_a_gpu();
    let is_hidden = env::var_os("CUDA_VISIBLE_DEVICES").is_some();
    (has_driver || has_card(Path::new("/sys/bus/pci/devices"))).then(|| explain(error, has_driver, is_hidden))
}

fn driver_lists_a_gpu() -> bool {
    let listing = Command::new("nvidia-smi").arg("-L").stdin(Stdio::null()).output();
    listing.is_ok_and(|listing| listing.status.success() && listing.stdout.starts_with(b"GPU "))
}

fn has_card(devices: &Path) -> bool {
    fs::read_dir(devices).into_iter().flatten().flatten().any(|device| {
        let read = |name| fs::read_to_string(device.path().join(name)).unwrap_or_default();
        read("vendor").trim() == NVIDIA && read("class").starts_with(DISPLAY_CLASS)
    })
}

fn explain(error: &str, has_driver: bool, is_hidden: bool) -> String {
    const REINSTALL: &str = "Start Wolfcheck with ./run, or install its CUDA package.";
    let missing = error
        .split_once(": cannot open shared object")
        .and_then(|(start, _)| start.rsplit([' ', '/']).next());
    if !has_driver {
        format!(
            "NVIDIA's driver does not answer. Install version {OLDEST_DRIVER} or later, and start a container \
             with --gpus all."
        )
    } else if error.contains("not enabled in this build")
        || missing.is_some_and(|name| name.starts_with("libonnxruntime"))
    {
        format!("This ONNX Runtime was built without CUDA. {REINSTALL}")
    } else if let Some(name) = missing {
        format!("The library {name} is missing. {REINSTALL}")
    } else if error.contains("driver version is insufficient") {
        format!("NVIDIA's driver is too old or cannot be loaded. Install version {OLDEST_DRIVER} or later.")
    } else if error.contains("no CUDA-capable device") && is_hidden {
        "CUDA_VISIBLE_DEVICES hides it. Unset that variable.".to_owned()
    } else if is_out_of_memory(error) {
        "Its memory is full. Stop what nvidia-smi shows to be using it, and start Wolfcheck again.".to_owned()
    } else {
        "CUDA did not start. `wolfcheck doctor` gives its error.".to_owned()
    }
}

/// ONNX Runtime's message, without the lines of C++ around it.
pub(crate) fn gist(error: &str) -> &str {
    let starts = ["CUDA failure", "CUBLAS failure", "CUDNN failure", "Failed to load library"];
    let gist = &error[starts.iter().filter_map(|start| error.find(start)).min().unwrap_or(0)..];
    gist.split_once(" ; GPU=").map_or(gist, |(gist, _)| gist).trim()
}

/// ONNX Runtime has no code for it. These are the messages of its arena, of CUDA and of cuBLAS.
pub(crate) fn is_out_of_memory(error: &str) -> bool {
    ["Failed to allocate memory", "smaller than requested bytes", "out of memory", "ALLOC_FAILED"]
        .iter()
        .any(|sign| error.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cause_has_its_cure_and_none_names_a_folder() {
        let not_loaded = |name| {
            format!(
                "Failed to load library /home/ada/x.so with error: {name}: cannot open shared object file"
            )
        };
        let cases = [
            (not_loaded("/home/ada/libonnxruntime_providers_cuda.so"), "built without CUDA. Start"),
            (not_loaded("libcublasLt.so.12"), "The library libcublasLt.so.12 is missing. Start"),
            ("CUDA failure 35: CUDA driver version is insufficient".into(), "Install version 575"),
            ("CUDA failure 100: no CUDA-capable device is detected".into(), "Unset that variable"),
            ("CUDA failure 2: out of memory".into(), "Its memory is full"),
            ("CUDA failure 999 in /home/ada".into(), "wolfcheck doctor"),
        ];
        for (error, expected) in cases {
            let advice = explain(&error, true, true);
            assert!(advice.contains(expected) && !advice.contains("ada"), "{advice}");
            assert!(explain(&error, false, true).contains("driver does not answer"));
        }
    }

    #[test]
    fn the_gist_of_an_error_is_what_cuda_said() {
        let error =
            "cuda_call.cc:122 CudaCall(ERRTYPE) CUDA failure 35: Too old ; GPU=-1 ; hostname=ada \n\n";
        assert_eq!([error, "Something else\n"].map(gist), ["CUDA failure 35: Too old", "Something else"]);
    }

    #[test]
    fn a_card_without_a_driver_is_found_and_other_devices_are_not() {
        let devices = tempfile::tempdir().unwrap();
        let has_card_with = |name: &str, vendor: &str, class: &str| {
            let device = devices.path().join(name);
            fs::create_dir(&device).unwrap();
            fs::write(device.join("vendor"), vendor).unwrap();
            fs::write(device.join("class"), class).unwrap();
            has_card(devices.path())
        };
        assert!(!has_card_with("intel-graphics", "0x8086\n", "0x030000\n"));
        assert!(!has_card_with("nvidia-audio", "0x10de\n", "0x040300\n"));
        assert!(has_card_with("nvidia-3d", "0x10de\n", "0x030200\n"));
    }
}
