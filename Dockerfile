FROM python:3.12-slim AS build
WORKDIR /source
COPY . .
# Such as "[translate]".
ARG EXTRAS=""
RUN python -m venv /opt/sumgate \
    && /opt/sumgate/bin/pip install --no-cache-dir -c requirements.lock ".${EXTRAS}"

FROM python:3.12-slim
RUN useradd --create-home --uid 10001 sumgate
COPY --from=build /opt/sumgate /opt/sumgate
ENV PATH="/opt/sumgate/bin:$PATH"
USER 10001
WORKDIR /home/sumgate
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["sumgate", "health"]
ENTRYPOINT ["sumgate"]
CMD ["worker"]
