//! OpenCL kernels from clang, on both GPUs, against plain versions on the host.

use std::process::Command;

use crate::{llvms, support::Sandbox};

const IN: [i32; 16] = [7, -3, 12, 0, 5, 9, -8, 1, 4, 4, 15, -6, 2, 11, 3, -1];

/// What `out[at]` is after a kernel has run in groups of 8, or of 2 by 2.
fn on_host(kernel: &str, at: usize) -> i32 {
    let (row, column, group) = (at / 4, at % 4, &IN[at / 8 * 8..][..8]);
    let sorted = |values: &[i32], index: usize| *values.to_vec().select_nth_unstable(index).1;
    let near = |offset: isize| {
        at.checked_add_signed(offset).and_then(|at| IN.get(at)).copied().unwrap_or(0)
    };
    match kernel {
        "square" => (0..4).map(|k| IN[row * 4 + k] * IN[k * 4 + column]).sum(),
        "transpose" => IN[column * 4 + row],
        "reduce" => IN.chunks(8).nth(at).map_or(0, |group| group.iter().sum()),
        "scan" => group[..=at % 8].iter().sum(),
        "histogram" => IN.iter().filter(|value| **value & 3 == at as i32).count() as i32,
        "stencil" => near(-1) + 2 * near(0) + near(1),
        "saxpy" => (2.5 * IN[at] as f32 + at as f32) as i32,
        "sort" => sorted(group, at % 8),
        "median" => sorted(&[0, 1, 2].map(|i| IN[(at + i) % 16]), 1),
        _ => [1, -2, 3, 5].iter().enumerate().map(|(i, weight)| weight * IN[(at + i) % 16]).sum(),
    }
}

fn array(values: impl Iterator<Item = i32>) -> String {
    format!(
        "[16 x i32] [{}]",
        values.map(|value| format!("i32 {value}")).collect::<Vec<_>>().join(", ")
    )
}

fn kernels_run_and_survive_optimization(target: &[&str]) {
    if !llvms::has_tool("clang-22") || !llvms::has_llvm("22") {
        return;
    }
    let sandbox = Sandbox::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kernels/kernels.cl");
    for (file, level) in
        [("plain.ll", &["-O1", "-Xclang", "-disable-llvm-passes"][..]), ("optimized.ll", &["-O3"])]
    {
        let mut clang = Command::new("clang-22");
        clang
            .args(["-S", "-emit-llvm", "-nogpulib", "-cl-no-stdinc", source])
            .args(target)
            .args(level);
        assert!(clang.arg("-o").arg(sandbox.path(file)).status().unwrap().success());
        for kernel in
            "square transpose reduce scan histogram stencil saxpy sort median convolve".split(' ')
        {
            let launch = if matches!(kernel, "square" | "transpose") {
                "--grid 4,4,1 --group 2,2,1"
            } else {
                "--grid 16 --group 8"
            };
            let args =
                format!("--arg '{}' --arg '[16 x i32] zeroinitializer'", array(IN.into_iter()));
            let result = sandbox.json(0, &format!("run {file} --entry {kernel} {launch} {args}"));
            assert_eq!(
                result["buffers"][1],
                array((0..16).map(|at| on_host(kernel, at))),
                "{kernel} in {file}"
            );
        }
    }
    let report = sandbox.json(0, "check --llvm 22 --passes 'default<O3>' --inputs 40 plain.ll");
    assert_eq!(report["conclusive"], report["programs"], "{report}");
}

#[test]
fn amdgcn() {
    kernels_run_and_survive_optimization(&["--target=amdgcn-amd-amdhsa", "-mcpu=gfx900"]);
}

#[test]
fn nvptx64() {
    kernels_run_and_survive_optimization(&[
        "--target=nvptx64-nvidia-cuda",
        "-march=sm_70",
        "--cuda-feature=+ptx71",
    ]);
}
