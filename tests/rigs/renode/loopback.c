/* Renode's gdb server asks to listen on every address. Preloaded, this gives it 127.0.0.1 alone. */

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, const struct sockaddr *address, socklen_t length)
{
    struct sockaddr_in confined;

    if (address->sa_family == AF_INET6) {
        errno = EAFNOSUPPORT;
        return -1;
    }
    if (address->sa_family != AF_INET) {
        return (int)syscall(SYS_bind, socket, address, length);
    }
    memcpy(&confined, address, sizeof confined);
    confined.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return (int)syscall(SYS_bind, socket, &confined, sizeof confined);
}
