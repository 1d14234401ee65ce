ARG BASE
FROM ${BASE}
WORKDIR /sidecar
RUN openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
      -subj "/CN=Belay test CA" -addext keyUsage=keyCertSign -keyout ca.key -out ca.crt \
 && openssl ecparam -genkey -name prime256v1 -out server.key
COPY listen.py sidecar.mjs ./
ENTRYPOINT ["python3", "-I", "-S", "/sidecar/listen.py"]
