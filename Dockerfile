# docker build -t tracio .                           runs by itself, with the embedded ClickHouse
# docker build -t tracio:slim --target slim .        needs a ClickHouse server
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS source
RUN apt-get update && apt-get install --yes --no-install-recommends \
    binutils ca-certificates gcc libmaxminddb-dev libssl-dev make python3-dev python3-venv redis-server
WORKDIR /src
COPY . .
RUN make build && packaging/image-root /image && mkdir -p /volume/data && chmod 700 /volume/data

FROM source AS slim-binary
RUN make binary-slim

FROM source AS full-binary
RUN make binary

# No shell and no package manager: the C library, the trusted certificates, and tracio.
FROM scratch AS runtime
COPY --from=source /image /
COPY --from=source --chown=10001:10001 /volume /
ENV PATH=/opt/tracio:/bin TRACIO_DATA_DIR=/data TRACIO_HOST=0.0.0.0 TRACIO_ADMIN_HOST=0.0.0.0 \
    TMPDIR=/data TZ=UTC LANG=C.UTF-8
USER 10001:10001
# The only place that it writes to, so the root file system can be read-only.
VOLUME /data
EXPOSE 8080 8081
HEALTHCHECK --interval=15s --timeout=10s --start-period=5m CMD ["tracio", "health"]
ENTRYPOINT ["tracio"]
CMD ["serve"]

FROM runtime AS slim
COPY --from=slim-binary /src/dist/slim/tracio /opt/tracio

FROM runtime AS full
COPY --from=full-binary /src/dist/tracio /opt/tracio
