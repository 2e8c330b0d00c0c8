# Sourced by .ci/run. Installs omp, bun, TypeScript and tmux, and exports AFFECT_TEST_OMP.

if ! command -v tmux >/dev/null || ! command -v ps >/dev/null; then
    apt-get update -qq
    apt-get install -y -qq tmux procps
fi

export AFFECT_TEST_OMP="$CACHE/omp-18.2.3"
if [ ! -e "$AFFECT_TEST_OMP/installed" ]; then
    # Naming the two native packages for this machine, instead of taking every optional
    # dependency, halves the download.
    case "$(uname -m)" in
        aarch64) omp_bun=linux-aarch64 omp_natives=linux-arm64 ;;
        *) omp_bun=linux-x64 omp_natives=linux-x64 ;;
    esac
    npm install --prefix "$AFFECT_TEST_OMP" --loglevel=error --no-audit --no-fund \
        --ignore-scripts --omit=optional \
        "@oven/bun-$omp_bun@1.5.0" "@oh-my-pi/pi-natives-$omp_natives@18.2.3" \
        @oh-my-pi/pi-coding-agent@18.2.3 typescript@5.9.3 @types/bun@1.4.5
    touch "$AFFECT_TEST_OMP/installed"
fi
