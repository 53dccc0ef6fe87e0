# From the repository's root: docker build --file backend/deploy/cpu.Dockerfile --tag wolfcheck .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl
COPY . /source
RUN --mount=type=cache,target=/root/.cache --mount=type=cache,target=/root/.cargo /source/run install /opt/wolfcheck

FROM debian:12-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 wolfcheck && install --directory --owner wolfcheck /data /cache
COPY --from=build /opt/wolfcheck /usr/local
USER wolfcheck
ENV WOLFCHECK_DATA_DIR=/data WOLFCHECK_CACHE_DIR=/cache WOLFCHECK_LISTEN=0.0.0.0:8080 WOLFCHECK_LOG_FORMAT=json
VOLUME /data /cache
EXPOSE 8080
ENTRYPOINT ["wolfcheck"]
CMD ["serve"]
