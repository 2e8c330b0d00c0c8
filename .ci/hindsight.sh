# Sourced by .ci/run. Installs a Hindsight server, and exports AFFECT_TEST_HINDSIGHT.

export AFFECT_TEST_HINDSIGHT="$CACHE/hindsight-1.2.0"
if [ ! -e "$AFFECT_TEST_HINDSIGHT/installed" ]; then
    rm -rf "$AFFECT_TEST_HINDSIGHT"
    # It needs pgvector, which Debian 12 lacks.
    micromamba create -q -y -p "$AFFECT_TEST_HINDSIGHT/postgres" -c conda-forge \
        postgresql=18 pgvector=0.8
    # An environment of its own: the server's many pins must not choose the library's versions.
    python3 -m venv "$AFFECT_TEST_HINDSIGHT/venv"
    "$AFFECT_TEST_HINDSIGHT/venv/bin/pip" install -q uv
    "$AFFECT_TEST_HINDSIGHT/venv/bin/uv" pip install -q --python "$AFFECT_TEST_HINDSIGHT/venv" \
        'hindsight-api-slim[local-onnx]==1.2.0'
    "$AFFECT_TEST_HINDSIGHT/venv/bin/hf" download --quiet Xenova/all-MiniLM-L6-v2 \
        config.json tokenizer.json tokenizer_config.json special_tokens_map.json onnx/model.onnx \
        --local-dir "$AFFECT_TEST_HINDSIGHT/model"
    touch "$AFFECT_TEST_HINDSIGHT/installed"
fi
