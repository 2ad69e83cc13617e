//! The files that watch a command, by their paths under `$ALMA_PROBE`.

/// For a virtualenv: loads the probe even when the command sets its own `PYTHONPATH`, and does nothing in other steps.
const PYTHON_HOOK: &str = "import os, sys; probe = os.environ.get('ALMA_PROBE'); \
    probe and sys.version_info >= (3, 7) and (sys.path.append(probe + '/python'), __import__('alma_probe'))\n";

pub const FILES: &[(&str, &str)] = &[
    ("python/attach.sh", include_str!("attach.sh")),
    ("python/alma_expressions.py", include_str!("alma_expressions.py")),
    ("python/alma_grow.py", include_str!("alma_grow.py")),
    ("python/alma_hot.py", include_str!("alma_hot.py")),
    ("python/alma_lines.py", include_str!("alma_lines.py")),
    ("python/alma_probe.py", include_str!("alma_probe.py")),
    ("python/alma_profile.py", include_str!("alma_profile.py")),
    ("python/alma_pytest.py", include_str!("alma_pytest.py")),
    ("python/alma_reach.py", include_str!("alma_reach.py")),
    ("python/alma_unittest.py", include_str!("alma_unittest.py")),
    ("python/alma_call.py", include_str!("alma_call.py")),
    ("python/alma_decode.py", include_str!("alma_decode.py")),
    ("python/alma_encode.py", include_str!("alma_encode.py")),
    ("python/alma_made.py", include_str!("alma_made.py")),
    ("python/alma_names.py", include_str!("alma_names.py")),
    ("python/alma_record.py", include_str!("alma_record.py")),
    ("python/alma_serve.py", include_str!("alma_serve.py")),
    ("python/alma_source.py", include_str!("alma_source.py")),
    ("python/alma_still.py", include_str!("alma_still.py")),
    ("python/sitecustomize.py", include_str!("sitecustomize.py")),
    ("python/alma.pth", PYTHON_HOOK),
    ("bin/python", include_str!("shim.sh")),
    ("bin/python3", include_str!("shim.sh")),
    ("bin/pytest", include_str!("shim.sh")),
];
