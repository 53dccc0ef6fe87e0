# From the repository's root: docker build --file backend/deploy/cuda.Dockerfile --tag wolfcheck:cuda .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl
COPY . /source
# The CUDA libraries come with ONNX Runtime, and the driver from the host: docker run --gpus all
ENV CONDA_OVERRIDE_CUDA=12.9
RUN --mount=type=cache,target=/root/.cache --mount=type=cache,target=/root/.cargo /source/run install /opt/wolfcheck

FROM debian:12-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 wolfcheck && install --directory --owner wolfcheck /data /cache
COPY --from=build /opt/wolfcheck /usr/local
USER wolfcheck
ENV WOLFCHECK_DATA_DIR=/data WOLFCHECK_CACHE_DIR=/cache WOLFCHECK_LISTEN=0.0.0.0:8080 WOLFCHECK_LOG_FORMAT=json
ENV WOLFCHECK_PROVIDER=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/lib/wolfcheck
VOLUME /data /cache
EXPOSE 8080
ENTRYPOINT ["wolfcheck"]
CMD ["serve"]
