# PyTorch and transformers, in the environment that the README's command then completes.
# The version is pinned because a later one brings gigabytes of CUDA to CI's machines.
python3 -m venv .venv
.venv/bin/pip install -q torch==2.13.0 -e ".[models]"
