# From the root of a clone: docker build --tag mpcnn --file export/server/Dockerfile .
FROM python:3.13-slim

WORKDIR /source
COPY export/server/requirements.txt requirements.lock ./
RUN pip install --no-cache-dir --requirement requirements.txt --constraint requirements.lock
COPY pyproject.toml README.md LICENSE ./
COPY keras_mpcnn keras_mpcnn
RUN pip install --no-cache-dir --no-deps .

WORKDIR /
USER nobody
EXPOSE 8000
ENTRYPOINT ["mpcnn"]
# Docker's --publish decides who can reach it.
CMD ["serve", "/model", "--host", "0.0.0.0"]
