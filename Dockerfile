FROM python:3.12-slim-bookworm AS base

# eldc has no wheel for arm64, so pip compiles it there. That is slow, and gets a layer of its own.
FROM base AS build
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev
WORKDIR /source
COPY requirements.lock .
RUN python -m venv /opt/sumgate \
    && /opt/sumgate/bin/pip install --no-cache-dir -c requirements.lock eldc
COPY . .
# Such as "[translate]".
ARG EXTRAS=""
RUN /opt/sumgate/bin/pip install --no-cache-dir -c requirements.lock ".${EXTRAS}"

FROM base
RUN useradd --create-home --uid 10001 sumgate
COPY --from=build /opt/sumgate /opt/sumgate
ENV PATH="/opt/sumgate/bin:$PATH"
USER 10001
WORKDIR /home/sumgate
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["sumgate", "health"]
ENTRYPOINT ["sumgate"]
CMD ["worker"]
