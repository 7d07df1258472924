# The image of `--sandbox docker`. Build it with `coffe-eval build-image`, which supplies the counter's sources.
# BASE is any Debian or Ubuntu image.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS python
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update && apt-get install -y --no-install-recommends python3 python3-numpy tzdata g++

FROM python AS counter
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get install -y --no-install-recommends valgrind
COPY icount* /source/
RUN python3 /source/icount_build.py /coffe/tools

FROM python
COPY --from=counter /coffe/tools /coffe/tools
USER 65534:65534
